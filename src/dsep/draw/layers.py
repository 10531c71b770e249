"""Boxes in layers, so that arrows flow one way: Graphviz's ``dot``, with a bound on its work."""

from __future__ import annotations

from collections.abc import Sequence
from threading import Lock

from dsep.draw.extra import need

Size = tuple[float, float]  # A box's extent across the flow, and along it.
Pair = tuple[int, int]

_FULL_EFFORT = 220  # Boxes and edges together.
_GRAPHVIZ = Lock()  # It keeps its state in global variables.


def layered(
    sizes: Sequence[Size], arrows: Sequence[Pair], ties: Sequence[Pair], gap: float
) -> list[tuple[float, int]]:
    """Each box's centre across the flow, and its layer. ``ties`` ask only that two boxes be close."""
    lines = [f"{box}[width={across / 72:.2f}]" for box, (across, _) in enumerate(sizes)]
    if len(sizes) + len(arrows) + len(ties) <= _FULL_EFFORT:
        effort, layers = "", None
        lines += [f"{tail}->{head}" for tail, head in arrows]
        lines += [f"{left}->{right}[constraint=false]" for left, right in ties]
    else:
        # dot's time grows fast with the layers that edges cross, so it is shown only the shortest.
        effort, layers = "nslimit=1;mclimit=0.1;remincross=false;", _layers(len(sizes), arrows)
        for span, tail, head in _shortest(arrows, layers):
            lines.append(f"{tail}->{head}[minlen={span}]")
    text = (
        f"digraph{{splines=none;nodesep={gap / 72:.3f};ranksep=0.5;{effort}"
        f'node[shape=point,height=0.5,label=""];node[shape=box,fixedsize=true];{";".join(lines)}}}'
    )
    with _GRAPHVIZ:
        graph = need("pygraphviz").AGraph(string=text)
        plain = graph.draw(format="plain", prog="dot")
        graph.close()
    rows = [row.split(None, 4) for row in plain.split(b"\n")[1 : len(sizes) + 1]]
    centres = {int(row[1]): (72 * float(row[2]), float(row[3])) for row in rows}
    if layers is None:
        heights = sorted({height for _, height in centres.values()}, reverse=True)
        layers = [heights.index(centres[box][1]) for box in range(len(sizes))]
    return [(centres[box][0], layers[box]) for box in range(len(sizes))]


def _layers(count: int, arrows: Sequence[Pair]) -> list[int]:
    """Layers in which all arrows point onward, but for those that close a cycle."""
    children: list[list[int]] = [[] for _ in range(count)]
    entering = [0] * count
    for tail, head in arrows:
        children[tail].append(head)
        entering[head] += 1
    finished: list[int] = []
    seen = [False] * count
    for root in sorted(
        range(count), key=lambda box: entering[box] - len(children[box]) if entering[box] else -count
    ):
        stack = [] if seen[root] else [(root, iter(children[root]))]
        seen[root] = True
        while stack:
            for child in stack[-1][1]:
                if not seen[child]:
                    seen[child] = True
                    stack.append((child, iter(children[child])))
                    break
            else:
                finished.append(stack.pop()[0])
    turn = {box: place for place, box in enumerate(finished)}
    onward = [[child for child in children[box] if turn[child] < turn[box]] for box in range(count)]
    layers = [0] * count
    for box in reversed(finished):
        for child in onward[box]:
            layers[child] = max(layers[child], layers[box] + 1)
    for box in finished:
        if len(onward[box]) > entering[box]:
            layers[box] = min(layers[child] for child in onward[box]) - 1
    return layers


def _shortest(arrows: Sequence[Pair], layers: Sequence[int]) -> list[tuple[int, int, int]]:
    """Arrows as (layers spanned, upper box, lower box): the shortest, up to a total span."""
    spans = sorted(
        (layers[b] - layers[a], a, b) if layers[b] > layers[a] else (layers[a] - layers[b], b, a)
        for a, b in arrows
        if layers[a] != layers[b]
    )
    allowed = 2 * len(layers) + 150
    return [arrow for arrow in spans if (allowed := allowed - arrow[0]) >= 0]
