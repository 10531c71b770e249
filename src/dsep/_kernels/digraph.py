"""Packed adjacency: the one graph representation that every kernel reads."""

from __future__ import annotations

from array import array
from collections.abc import Iterable
from typing import Any

Ints = Any  # array("i") in Python; a typed view of it when compiled.
Flags = Any  # Likewise for a bytearray, one byte a node.

UP = 0
DOWN = 1


def filled(length: int, value: int) -> Ints:
    return array("i", [value]) * length


class Digraph:
    """Nodes 0 to size - 1, with arrows from ``tails[k]`` to ``heads[k]``.

    Segment ``2 * node + UP`` lists a node's parents and ``2 * node + DOWN`` its children, in the
    order of the arrows. Segment ``s`` is ``ends[starts[s]:starts[s + 1]]``.
    """

    def __init__(self, size: int, tails: Ints, heads: Ints) -> None:
        self.size = size
        self.starts = filled(2 * size + 1, 0)
        self.ends = filled(2 * len(tails), 0)
        self._pack(tails, heads)

    def _pack(self, tails: Ints, heads: Ints) -> None:
        for edge in range(len(tails)):
            self.starts[2 * heads[edge]] += 1
            self.starts[2 * tails[edge] + 1] += 1
        for segment in range(2 * self.size):
            self.starts[segment + 1] += self.starts[segment]
        # Each segment is filled from its end, which leaves its counter at its start.
        for edge in range(len(tails) - 1, -1, -1):
            tail, head = tails[edge], heads[edge]
            self.starts[2 * head] -= 1
            self.ends[self.starts[2 * head]] = tail
            self.starts[2 * tail + 1] -= 1
            self.ends[self.starts[2 * tail + 1]] = head

    def neighbours(self, segment: int) -> list[int]:
        return [self.ends[at] for at in range(self.starts[segment], self.starts[segment + 1])]

    def parents(self, node: int) -> list[int]:
        return self.neighbours(2 * node)

    def children(self, node: int) -> list[int]:
        return self.neighbours(2 * node + 1)

    def closure(self, seeds: Iterable[int], direction: int, barred: Flags = None) -> Flags:
        """Flags the seeds and all their ancestors (UP) or descendants (DOWN), never entering ``barred``."""
        flags = bytearray(self.size)
        seen = flags
        stack = filled(self.size, 0)
        top = 0
        for node in seeds:
            if not seen[node]:
                seen[node] = 1
                stack[top] = node
                top += 1
        while top:
            top -= 1
            segment = 2 * stack[top] + direction
            for at in range(self.starts[segment], self.starts[segment + 1]):
                node = self.ends[at]
                if not seen[node] and (barred is None or not barred[node]):
                    seen[node] = 1
                    stack[top] = node
                    top += 1
        return flags


def drop_repeats(size: int, tails: Ints, heads: Ints, unordered: bool) -> int:
    """Moves the first copy of each pair to the front, keeping their order, and counts them."""
    starts = filled(size + 1, 0)
    for edge in range(len(tails)):
        starts[min(tails[edge], heads[edge]) if unordered else tails[edge]] += 1
    for node in range(size):
        starts[node + 1] += starts[node]
    by_tail = filled(len(tails), 0)
    for edge in range(len(tails) - 1, -1, -1):
        low = min(tails[edge], heads[edge]) if unordered else tails[edge]
        starts[low] -= 1
        by_tail[starts[low]] = edge

    first = bytearray(len(tails))
    last_tail = filled(size, -1)
    for low in range(size):
        for at in range(starts[low], starts[low + 1]):
            edge = by_tail[at]
            high = tails[edge] + heads[edge] - low
            first[edge] = last_tail[high] != low
            last_tail[high] = low

    kept = 0
    for edge in range(len(tails)):
        if first[edge]:
            tails[kept], heads[kept] = tails[edge], heads[edge]
            kept += 1
    return kept
