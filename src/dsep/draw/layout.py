"""Places for a diagram's nodes: the file's own, or layers with each small loop as a ring."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from itertools import groupby
from math import cos, dist, log, pi, sin, sqrt
from typing import NamedTuple

from dsep.draw.crossings import tangle, untangled
from dsep.draw.diagram import Diagram, Point
from dsep.draw.layers import layered
from dsep.draw.placement import from_positions
from dsep.draw.scene import Scene

_LARGEST_RING = 7
_MOST_COMPARED = 160  # Links, up to which both directions of flow are tried.
_MOST_ALIGNED = 14
_MOST_UNTANGLED = 30  # Links.
_ASPECT = 1.5


class _Unit(NamedTuple):
    """What takes one place in a layer: a node, or a loop's nodes in the order in which they go round."""

    members: list[int]
    slots: list[Point]
    width: float
    height: float


def lay_out(diagram: Diagram) -> Scene:
    if not diagram.nodes:
        return Scene(diagram, [])
    if any(node in diagram.positions for node in diagram.nodes):
        return Scene(diagram, from_positions(diagram))
    if len(diagram.links) + len(diagram.nodes) > _MOST_COMPARED:
        # Long layers are shorter as columns, since names are wider than they are tall.
        return Scene(diagram, _flowing(diagram, downward=False))
    scenes = {downward: Scene(diagram, _flowing(diagram, downward)) for downward in (True, False)}
    return scenes[min(scenes, key=lambda downward: _ugliness(scenes[downward], downward))]


def _ugliness(scene: Scene, downward: bool) -> float:
    left, top, right, bottom = scene.bounds
    wide, tall = right - left, bottom - top
    # A figure is scaled to fit a box of the page, so what counts is how far it would have to shrink.
    shrinking = log(max(wide / _ASPECT, tall, 260))
    mess = scene.trouble / 4 + tangle(scene.diagram, scene.points)
    return (
        6 * shrinking + (tall > 1.7 * wide) + mess / sqrt(len(scene.diagram.links) + 1) + 0.3 * (not downward)
    )


def _flowing(diagram: Diagram, downward: bool) -> list[Point]:
    units = _units(diagram, downward)
    unit_of = {member: number for number, unit in enumerate(units) for member in unit.members}
    arrows: dict[tuple[int, int], None] = {}
    ties: dict[tuple[int, int], None] = {}
    for tail, head, mark in diagram.links:
        if unit_of[tail] != unit_of[head]:
            (ties if mark == "<->" else arrows)[unit_of[tail], unit_of[head]] = None
    sizes = [(unit.width, unit.height) if downward else (unit.height, unit.width) for unit in units]
    placed = layered(sizes, list(arrows), list(ties), gap=30 if downward else 22)
    if len(units) <= _MOST_ALIGNED:
        placed = _aligned(placed)
    depths = _depths(placed, sizes, downward)
    points: list[Point] = [(0, 0)] * len(diagram.nodes)
    centres = [(across, depths[layer]) if downward else (depths[layer], across) for across, layer in placed]
    if not downward:
        centres = _folded(centres, max(unit.height for unit in units))
    for unit, centre in zip(units, centres, strict=True):
        for member in unit.members:
            points[member] = centre
    for unit, centre in zip(units, centres, strict=True):
        if unit.slots:
            _seat(unit, centre, diagram, points)
    if len(diagram.links) <= _MOST_UNTANGLED:
        in_order = sorted(range(len(units)), key=lambda unit: placed[unit][::-1])
        runs = groupby(in_order, lambda unit: None if units[unit].slots else placed[unit][1])
        rows = [[units[unit].members[0] for unit in run] for layer, run in runs if layer is not None]
        points = untangled(diagram, points, rows, axis=0 if downward else 1)
    _straighten(
        diagram, points, {member for unit in units if unit.slots for member in unit.members}, downward
    )
    return points


def _straighten(diagram: Diagram, points: list[Point], ringed: set[int], downward: bool) -> None:
    """An arrow that misses the straight line to a ring by a little looks like a mistake."""
    for member in sorted(ringed):
        x, y = points[member]
        for node in set(diagram.neighbours[member]) - ringed:
            a, b = points[node]
            if abs(x - a if downward else y - b) < 9:
                points[node] = (x, b) if downward else (a, y)


def _folded(centres: list[Point], tall: float) -> list[Point]:
    """A long, thin layout as rows that run right and left in turn."""
    xs, ys = zip(*centres, strict=True)
    length, pitch = max(xs) - min(xs), max(ys) - min(ys) + tall + 46
    count = round(sqrt(length / pitch / 2.2))
    if length < 1300 or count < 2:
        return centres
    layers = sorted(set(xs))
    each = -(-len(layers) // count)
    rows = [layers[start : start + each] for start in range(0, len(layers), each)]
    moved, turn = {}, 0.0
    for number, row in enumerate(rows):
        way = -1 if number % 2 else 1
        moved.update({x: (turn + way * (x - row[0]), number * pitch) for x in row})
        turn = moved[row[-1]][0]
    return [(moved[x][0], moved[x][1] + y) for x, y in centres]


def _aligned(placed: Sequence[tuple[float, int]]) -> list[tuple[float, int]]:
    """The same order across the flow, with near misses made either level or clearly not."""
    moved: dict[float, float] = {}
    line = None
    for across in sorted({across for across, _ in placed}):
        if line is None:
            line, moved[across] = across, across
        elif across - line < 10:
            moved[across] = moved[line]
        else:
            line, moved[across] = across, moved[line] + max(across - line, 42)
    return [(moved[across], layer) for across, layer in placed]


def _depths(
    placed: Sequence[tuple[float, int]], sizes: Sequence[tuple[float, float]], downward: bool
) -> dict[int, float]:
    """Each layer's place along the flow. Long layers stand further apart, or arrows would run along them."""
    thickness: dict[int, float] = defaultdict(float)
    for (_, layer), (_, along) in zip(placed, sizes, strict=True):
        thickness[layer] = max(thickness[layer], along)
    across = max(placed)[0] - min(placed)[0]
    wanted = across / 2.2 if downward else across * 1.1
    gap = (wanted - sum(thickness.values())) / max(1, len(thickness) - 1)
    gap = max(46 if downward else 54, min(gap, 40 + across / 7))
    depths, reached = {}, 0.0
    for layer in sorted(thickness):
        depths[layer] = reached + thickness[layer] / 2
        reached += thickness[layer] + gap
    return depths


def _units(diagram: Diagram, downward: bool) -> list[_Unit]:
    rings = {
        loop[0]: _ring(diagram, loop, downward) for loop in diagram.loops if 1 < len(loop) <= _LARGEST_RING
    }
    in_ring = {member for ring in rings.values() for member in ring.members}
    curled = {tail for tail, head, _ in diagram.links if tail == head}
    units = []
    for node, box in enumerate(diagram.boxes):
        if node in rings:
            units.append(rings[node])
        elif node not in in_ring:
            room = 44 if node in curled else 0
            units.append(_Unit([node], [], 2 * box.half_width + room, 2 * box.half_height + room))
    return units


def _ring(diagram: Diagram, loop: Sequence[int], downward: bool) -> _Unit:
    members, rest = [loop[0]], list(loop[1:])
    while rest:
        followers = (
            n
            for n in rest
            if diagram.link_between(diagram.nodes[members[-1]], "->", diagram.nodes[n]) is not None
        )
        members.append(next(followers, rest[0]))
        rest.remove(members[-1])
    wide = 2 * max(diagram.boxes[member].half_width for member in loop)
    tall = 2 * max(diagram.boxes[member].half_height for member in loop)
    count = len(loop)
    first = pi / count - (pi / 2 if downward else pi) if count % 2 == 0 else -pi / 2 if downward else pi
    spread = 2 * sin(pi / count) if count != 4 else sqrt(2)
    slots = [
        (cos(angle) * (wide + 54) / spread, sin(angle) * (tall + 50) / spread)
        for angle in (first + 2 * pi * turn / count for turn in range(count))
    ]
    xs, ys = zip(*slots, strict=True)
    slots = [(x - (min(xs) + max(xs)) / 2, y - (min(ys) + max(ys)) / 2) for x, y in slots]
    return _Unit(members, slots, max(xs) - min(xs) + wide + 16, max(ys) - min(ys) + tall + 16)


def _seat(ring: _Unit, centre: Point, diagram: Diagram, points: list[Point]) -> None:
    """Turns and flips a ring so that its links to the rest are shortest."""

    def strain(seats: dict[int, Point]) -> int:
        links = ((seats[member], other) for member in seats for other in diagram.neighbours[member])
        return round(sum(dist(seat, points[other]) for seat, other in links if other not in seats))

    members = ring.members
    seatings = (
        {
            member: (centre[0] + flip * x, centre[1] + flip * y)
            for member, (x, y) in zip(order, ring.slots, strict=True)
        }
        for flip in (-1, 1)
        for way in (members, members[::-1])
        for order in (way[turn:] + way[:turn] for turn in range(len(way)))
    )
    for member, seat in min(seatings, key=strain).items():
        points[member] = seat
