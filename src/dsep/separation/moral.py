"""d-separation by moralization: keep the ancestors, marry the parents, drop the directions."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain, combinations, islice
from typing import Any, NamedTuple

from dsep._kernels.digraph import UP, flagged
from dsep.errors import MAX_EDGES, LimitError
from dsep.graph import Edge, Graph, GraphLike, as_graph
from dsep.results import Result
from dsep.separation.arguments import Query, require_oriented, resolve_query
from dsep.statements import Node, Nodes, Statement, label, listing

_MOST_SHOWN = 60


class Family(NamedTuple):
    """A child, or several joined by bidirected edges, with all their parents. Each two get an edge."""

    children: tuple[Node, ...]
    parents: tuple[Node, ...]


@dataclass(frozen=True)
class MoralGraph(Result):
    """The three steps of moralization for a query, or for the whole graph if ``statement`` is None.

    ``route`` joins x to y in the moral graph without meeting an observed node, if any does.
    """

    graph: Graph = field(repr=False, compare=False)
    statement: Statement | None
    kept: tuple[Node, ...]
    removed: tuple[Node, ...]
    families: tuple[Family, ...]
    route: tuple[Node, ...] | None

    @property
    def nodes(self) -> tuple[Node, ...]:
        return self.kept

    @property
    def separated(self) -> bool | None:
        """Whether the query is d-separated; None if there is no query."""
        return None if self.statement is None else self.route is None

    @cached_property
    def inherited(self) -> tuple[Edge, ...]:
        """The graph's own edges among the kept nodes, each pair once."""
        kept = set(self.kept)
        edges: dict[frozenset[Node], Edge] = {}
        for edge in chain(self.graph.directed, self.graph.bidirected):
            if kept.issuperset(edge) and len(pair := frozenset(edge)) == 2:
                edges.setdefault(pair, edge)
        return tuple(edges.values())

    @cached_property
    def married(self) -> tuple[Edge, ...]:
        """The pairs that the second step joins, and that had no edge before."""
        largest = max(self.families, key=lambda family: len(family.parents), default=None)
        if sum((len(children) + len(parents)) ** 2 // 2 for children, parents in self.families) > MAX_EDGES:
            assert largest is not None
            raise LimitError(
                f"the moral graph has too many edges to list (the limit is {MAX_EDGES:,}): "
                f"{listing(largest.children, 3)} alone has {len(largest.parents):,} parents"
            )
        return tuple(pair for pair, _ in self._marriages())

    @property
    def edges(self) -> tuple[Edge, ...]:
        """The undirected edges of the moral graph."""
        return self.inherited + self.married

    def _marriages(self) -> Iterator[tuple[Edge, Family]]:
        joined = set(map(frozenset, self.inherited))
        for family in self.families:
            for pair in combinations(family.parents + family.children, 2):
                if frozenset(pair) not in joined:
                    joined.add(frozenset(pair))
                    yield pair, family

    def __str__(self) -> str:
        asked = "every node" if self.statement is None else "the nodes of the query and their ancestors"
        lines = [f"1. Keep {asked}.", f"   kept: {listing(self.kept, _MOST_SHOWN)}"]
        lines += [f"   removed: {listing(self.removed, _MOST_SHOWN) or 'none'}"]
        lines += ["2. Marry the parents: join every two with a common child."]
        marriages = list(islice(self._marriages(), _MOST_SHOWN + 1))
        for pair, (children, _) in marriages[:_MOST_SHOWN]:
            why = "common child" if len(children) == 1 else "through the bidirected edges among"
            lines.append(f"   added: {_joined(pair)} ({why} {listing(children, 6)})")
        if not marriages:
            lines.append("   added: none")
        edges = [_joined(edge) for edge in self.inherited + tuple(pair for pair, _ in marriages)]
        if len(marriages) > _MOST_SHOWN:
            lines.append("   and more, which --json lists")
            edges[_MOST_SHOWN:] = ["and more"]
        lines += ["3. Drop the directions.", f"   edges: {listing(edges, _MOST_SHOWN + 1) or 'none'}"]
        return "\n".join(lines + ([] if self.statement is None else ["", self._conclusion(self.statement)]))

    def _conclusion(self, statement: Statement) -> str:
        x, y, given = (listing(part, 12) for part in statement)
        if self.route is not None:
            return f"Not d-separated: the route {_joined(self.route)} meets no observed node."
        why = f"every route from {x} to {y} meets {given}" if given else f"no route joins {x} to {y}"
        caution = "\nThe graph has feedback, so that need not imply independence: see dsep check."
        return f"d-separated: {why}.{caution if self.graph.loops else ''}"

    def to_dict(self) -> dict[str, Any]:
        query = {} if self.statement is None else self.statement.to_dict()
        fields = "kept", "removed", "married", "edges", "route"
        return {**query, **{name: getattr(self, name) for name in fields}, "d_separated": self.separated}


def _joined(nodes: tuple[Node, ...]) -> str:
    return " -- ".join(map(label, nodes))


def moral_graph(g: GraphLike, x: Nodes = None, y: Nodes = None, given: Nodes = ()) -> MoralGraph:
    """The moral graph of the ancestors of a query, or of the whole graph, with what each step changes.

    Linear time; only listing ``married`` or ``edges`` can be quadratic.

    >>> from dsep import parse
    >>> moral = moral_graph(parse("a -> c <- b; c -> d -> e"), "a", "b", given="d")
    >>> moral.removed, moral.married, moral.separated
    (('e',), (('a', 'b'),), False)
    """
    graph = as_graph(g)
    query = None if x is None and y is None and given == () else resolve_query(graph, x, y, given)
    require_oriented(graph, "a moral graph")
    digraph, count = graph._digraph, len(graph.nodes)
    ancestral = digraph.closure(range(count) if query is None else query.x + query.y + query.given, UP)
    kept = flagged(ancestral[:count])

    families: list[tuple[list[int], list[int]]] = []
    placed: set[int] = set()
    for node in kept:
        if node in placed:
            continue
        placed.add(node)
        children: list[int] = [node]
        parents: dict[int, None] = {}
        for child in children:
            for parent in digraph.parents(child):
                if parent < count:
                    parents[parent] = None
                    continue
                for spouse in digraph.children(parent):
                    if ancestral[spouse] and spouse not in placed:
                        placed.add(spouse)
                        children.append(spouse)
        for child in children:
            parents.pop(child, None)
        if len(children) + len(parents) > 1:
            families.append((children, list(parents)))

    route = None if query is None else _route([children + parents for children, parents in families], query)
    return MoralGraph(
        graph,
        None if query is None else query.statement(graph),
        tuple(graph.names(kept)),
        tuple(node for node, is_kept in zip(graph.nodes, ancestral, strict=False) if not is_kept),
        tuple(
            Family(tuple(graph.names(children)), tuple(graph.names(parents)))
            for children, parents in families
        ),
        None if route is None else tuple(graph.names(route)),
    )


def _route(cliques: list[list[int]], query: Query) -> list[int] | None:
    """A shortest route that avoids the observed nodes, crossing each clique at most once."""
    cliques_of: dict[int, list[list[int]]] = {}
    for clique in cliques:
        for node in clique:
            cliques_of.setdefault(node, []).append(clique)
    before = dict.fromkeys(query.x + query.given, -1)
    targets, queue = set(query.y), list(query.x)
    for node in queue:
        if node in targets:
            route = [node]
            while before[route[-1]] >= 0:
                route.append(before[route[-1]])
            return route[::-1]
        for clique in cliques_of.get(node, ()):
            for other in clique:
                if other not in before:
                    before[other] = node
                    queue.append(other)
            clique.clear()
    return None
