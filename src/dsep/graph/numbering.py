"""Names to numbers. Compiled, because looking names up is most of the cost of a query."""

from __future__ import annotations

from array import array
from collections.abc import Iterable
from typing import Any

from dsep._kernels.digraph import Ints, drop_repeats
from dsep.errors import MAX_EDGES, GraphError, LimitError, unknown_name
from dsep.statements import Node, Nodes


class Numbered:
    """The compiled base of `Graph`: its names, numbered in order of first appearance."""

    _names: tuple[Node, ...]
    _index: dict[Node, int]
    _engines: list[Any]  # One place per criterion, filled by `dsep.separation` on first use.
    _has_collection_names: bool

    def _number(self, nodes: Iterable[Node], *edge_lists: tuple[Any, bool]) -> list[tuple[Ints, Ints]]:
        """Numbers the nodes, and turns each (edges, unordered) into tails and heads without repeats."""
        index: dict[Node, int] = {}
        for name in nodes:
            _enrol(index, name)
        numbered = [_number_edges(index, edges) for edges, _ in edge_lists]
        for (tails, heads), (_, unordered) in zip(numbered, edge_lists, strict=True):
            kept = drop_repeats(len(index), tails, heads, unordered) if tails else 0
            del tails[kept:], heads[kept:]
        if getattr(self, "_index", None) is not None:
            raise GraphError("a graph is immutable, and cannot be initialized again")
        self._names = tuple(index)
        self._engines = [None] * 4
        self._has_collection_names = any(
            issubclass(kind, tuple | frozenset) for kind in set(map(type, index))
        )
        self._index = index
        return [(tails[:], heads[:]) for tails, heads in numbered]  # A copy has no spare capacity.

    def find(self, name: Any) -> int:
        """The number of the node called ``name``, or -1 if it is none, or is a collection of nodes."""
        kind = type(name)
        if kind is str or kind is int:
            number = self._index.get(name)
            return -1 if number is None else number
        if kind is list or kind is set:
            return -1
        if (kind is tuple or kind is frozenset) and not self._has_collection_names:
            return -1
        return self._find_unusual(name)

    def _find_unusual(self, name: Any) -> int:
        try:
            return self._index.get(name, -1)
        except TypeError:
            return -1

    def index(self, name: Node) -> int:
        """A node's position in ``nodes``. An unknown name raises, and suggests the nearest."""
        return self.number_of(name)

    def number_of(self, name: Node) -> int:
        number = self.find(name)
        if number < 0:
            raise unknown_name(name, self._names)
        return number

    def members(self, nodes: Any) -> Any:
        """The names in an argument that is not itself a node."""
        kind = type(nodes)
        if kind is list or kind is tuple:
            return nodes
        if isinstance(nodes, (str, bytes)):
            raise unknown_name(nodes, self._names)
        try:
            return iter(nodes)
        except TypeError:
            raise unknown_name(nodes, self._names) from None

    def indices(self, nodes: Nodes) -> list[int]:
        """The positions of one node or several, ascending and each once. ``()`` is always no nodes."""
        if type(nodes) is tuple and not nodes:
            return []
        number = self.find(nodes)
        if number >= 0:
            return [number]
        return sorted({self.number_of(name) for name in self.members(nodes)})

    def names(self, indices: Iterable[int]) -> list[Node]:
        """The nodes at these positions, skipping hidden ones, which are numbered past the last node."""
        return [self._names[number] for number in indices if 0 <= number < len(self._names)]


def _enrol(index: dict[Node, int], name: Node) -> int:
    try:
        number = index.get(name)
    except TypeError:
        raise GraphError(f"a node's name must be hashable, and {name!r} is not") from None
    if number is None:
        number = index.setdefault(name, len(index))
    return number


def _number_edges(index: dict[Node, int], edges: Any) -> tuple[Ints, Ints]:
    if isinstance(edges, str) or not isinstance(edges, Iterable):
        raise GraphError(f"edges are a list of pairs, not {edges!r}; to read text, use dsep.parse")
    tail_array, head_array = array("i", [0]), array("i", [0])
    tails, heads = tail_array, head_array
    count = 0
    for edge in edges:
        try:
            tail, head = () if isinstance(edge, (str, bytes)) else edge  # type: ignore[misc]
        except (TypeError, ValueError):
            raise GraphError(f"an edge is a pair of nodes, not {edge!r}") from None
        if count == len(tails):
            if count >= MAX_EDGES:
                raise too_many_edges()
            room = min(count, MAX_EDGES - count)
            tail_array, head_array = tail_array + tail_array[:room], head_array + head_array[:room]
            tails, heads = tail_array, head_array
        tails[count] = _enrol(index, tail)
        heads[count] = _enrol(index, head)
        count += 1
    return tail_array[:count], head_array[:count]


def too_many_edges() -> LimitError:
    return LimitError(f"the graph has more than {MAX_EDGES:,} edges, which is the limit")
