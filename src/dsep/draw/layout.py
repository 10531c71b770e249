"""Places for a diagram's nodes: the file's own, or the best of a few automatic layouts."""

from __future__ import annotations

from collections.abc import Sequence
from math import log, sqrt

from dsep.draw.crossings import tangle
from dsep.draw.diagram import Diagram, Point
from dsep.draw.flow import flowing
from dsep.draw.placement import from_positions
from dsep.draw.scene import Scene, extent
from dsep.statements import Node

_SMALL = 11  # Nodes.
_MOST_FOR_DOT = 200  # Nodes and links together.
_ASPECT = 1.5

# Whether it flows downward, whether it is by springs, and how much better than the others it has to be.
_STYLES = ((True, False, 0.0), (False, False, 0.3), (False, True, 2.5))


def lay_out(diagram: Diagram) -> Scene:
    if not diagram.nodes:
        return Scene(diagram, [])
    if any(node in diagram.positions for node in diagram.nodes):
        points = from_positions(diagram)
    elif len(diagram.nodes) > _SMALL and len(pieces := diagram.pieces()) > 1:
        points = _shelved(diagram, pieces)
    else:
        points = _arranged(diagram)
    scene = Scene(diagram, points)
    # Where a link finds no way round a node, a larger picture has wider gaps.
    for scale in (1.15, 1.3, 1.5) if len(diagram.links) <= _MOST_FOR_DOT else ():
        if scene.strikes:
            larger = Scene(diagram, [(scale * x, scale * y) for x, y in points])
            scene = larger if larger.strikes <= scene.strikes // 2 else scene
    return scene


def _arranged(diagram: Diagram) -> list[Point]:
    if len(diagram.nodes) == 1:
        return [(0, 0)]
    if len(diagram.links) + len(diagram.nodes) > _MOST_FOR_DOT:
        return flowing(diagram, downward=False, springs=True)
    tried = []
    for downward, springs, handicap in _STYLES[: 2 if len(diagram.nodes) <= _SMALL else 3]:
        points = flowing(diagram, downward=downward, springs=springs)
        tried.append((_ugliness(Scene(diagram, points)) + handicap, points))
    return min(tried)[1]


def _shelved(diagram: Diagram, pieces: Sequence[Diagram]) -> list[Point]:
    """Each unconnected piece laid out alone, and all set in rows, the tallest first."""
    laid = []
    for piece in pieces:
        points = _arranged(piece)
        room = 64 if any(tail == head for tail, head, _ in piece.links) else 26 if piece.links else 12
        left, top, right, bottom = extent(points, piece.boxes)
        places = {
            node: (x - left + room, y - top + room) for node, (x, y) in zip(piece.nodes, points, strict=True)
        }
        laid.append((right - left + 2 * room, bottom - top + 2 * room, places))
    widest, most = (
        max(wide for wide, _, _ in laid),
        sqrt(_ASPECT * sum(wide * tall for wide, tall, _ in laid)),
    )
    most = widest if widest > 0.75 * most else most
    found: dict[Node, Point] = {}
    left = top = shelf = 0.0
    for wide, tall, places in sorted(laid, key=lambda piece: -piece[1]):
        if left + wide > most:
            left, top, shelf = 0, top + shelf, 0
        found |= {node: (left + x, top + y) for node, (x, y) in places.items()}
        left, shelf = left + wide, max(shelf, tall)
    return [found[node] for node in diagram.nodes]


def _ugliness(scene: Scene) -> float:
    left, top, right, bottom = scene.bounds
    wide, tall = right - left, bottom - top
    # A figure is scaled to fit a box of the page, so what counts is how far it would have to shrink.
    shrinking = log(max(wide / _ASPECT, tall, 260))
    mess = scene.trouble / 4 + tangle(scene.diagram, scene.points)
    return 6 * shrinking + (tall > 1.7 * wide) + mess / sqrt(len(scene.diagram.links) + 1)
