"""Places that somebody chose, as pixels, and room for the nodes that have none."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import count
from math import cos, inf, sin, sqrt

from dsep.draw.diagram import Box, Diagram, Point

_GAP = 12  # The least room between two nodes.
_LINKED_GAP = 40  # The room wanted for an arrow.


def from_positions(diagram: Diagram) -> list[Point]:
    """The diagram's positions, scaled until the names fit. Only a node that lies on another is moved."""
    known = [place for place, node in enumerate(diagram.nodes) if node in diagram.positions]
    xs, ys = _within_unit([diagram.positions[diagram.nodes[place]] for place in known])
    boxes = [diagram.boxes[place] for place in known]
    linked = {(known_a, known_b) for a, b, _ in diagram.links for known_a, known_b in ((a, b), (b, a))}
    # Two nodes are clear of each other once either axis is scaled past its entry here.
    needs = []
    for i, a in enumerate(boxes):
        for j, b in enumerate(boxes[:i]):
            dx, dy = abs(xs[i] - xs[j]), abs(ys[i] - ys[j])
            gap = _LINKED_GAP if (known[i], known[j]) in linked else _GAP
            wide, tall = a.half_width + b.half_width + gap, a.half_height + b.half_height + gap
            needs.append((wide / dx if dx else inf, tall / dy if dy else inf))
    scale_x, scale_y = _scales(needs, max(xs), max(ys), boxes)
    points: list[Point | None] = [None] * len(diagram.nodes)
    for place, x, y in zip(known, xs, ys, strict=True):
        points[place] = _free_spot((x * scale_x, y * scale_y), diagram.boxes[place], diagram, points, gap=4)
    return completed(diagram, points)


def _within_unit(positions: Sequence[Point]) -> tuple[list[float], list[float]]:
    xs, ys = ([value / 2 - min(axis) / 2 for value in axis] for axis in zip(*positions, strict=True))
    span = max(*xs, *ys) or 1
    return [x / span for x in xs], [y / span for y in ys]


def _scales(needs: list[Point], span_x: float, span_y: float, boxes: Sequence[Box]) -> Point:
    """A scale for each axis. They differ only where one scale would make a far larger picture."""
    side = sqrt(sum((2 * box.half_width + 40) * (2 * box.half_height + 40) for box in boxes))

    def fitted(stretch: float) -> tuple[float, Point]:
        longest = max(span_x * stretch, span_y, 1e-9)
        most = (
            (6 * side + 100) / longest
            if len(boxes) < 30
            else max(4 * side, 70 * len(boxes) * (min(span_x, span_y) == 0)) / longest
        )
        scale = max(filter(lambda need: need < inf, (min(x / stretch, y) for x, y in needs)), default=0)
        scale = max(min(scale, most), 1.2 * side / longest)
        size = max(span_x * stretch * scale / 1.5, span_y * scale)
        return size * (1 if stretch == 1 else 1.3 * max(stretch, 1 / stretch) ** 0.2), (
            stretch * scale,
            scale,
        )

    stretches = (1, 1.5, 2.2, 3.5, 0.66, 0.45, 0.3, span_y / span_x * 1.5 if span_x and span_y else 1)
    return min(map(fitted, stretches), key=lambda fit: fit[0])[1]


def completed(diagram: Diagram, points: Sequence[Point | None]) -> list[Point]:
    """``points``, with each missing one in the free spot nearest to its neighbours."""
    found = list(points)
    waiting = [place for place, point in enumerate(found) if point is None]
    while waiting:
        linked = (place for place in waiting if any(found[other] for other in diagram.neighbours[place]))
        place = next(linked, waiting[0])
        waiting.remove(place)
        near = [point for other in diagram.neighbours[place] if (point := found[other])]
        xs, ys = zip(*(near or [point for point in found if point] or [(0.0, 0.0)]), strict=True)
        wish = sum(xs) / len(xs), sum(ys) / len(ys) if near else max(ys) + 70
        found[place] = _free_spot(wish, diagram.boxes[place], diagram, found, gap=_LINKED_GAP)
    return [point for point in found if point]


def _free_spot(wish: Point, box: Box, diagram: Diagram, points: Sequence[Point | None], gap: float) -> Point:
    taken = [
        (*point, other.half_width + box.half_width + gap, other.half_height + box.half_height + gap)
        for point, other in zip(points, diagram.boxes, strict=True)
        if point
    ]
    return next(
        (x, y)
        for x, y in _spiral(wish)
        if not any(abs(x - a) < wide and abs(y - b) < tall for a, b, wide, tall in taken)
    )


def _spiral(centre: Point) -> Iterator[Point]:
    """Points ever further from the centre, close together at first."""
    for turn in count():
        distance = 7 * sqrt(turn) + turn * 0.6
        yield centre[0] + distance * sin(2.4 * turn), centre[1] + distance * cos(2.4 * turn)
