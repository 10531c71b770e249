"""One DAG of the class that a partly directed graph stands for."""

from __future__ import annotations

from array import array
from collections.abc import Sequence

from dsep._kernels.digraph import Ints
from dsep.collector import collector_paused
from dsep.errors import GraphError
from dsep.statements import Node, label


@collector_paused()
def orient_within_class(
    nodes: Sequence[Node], directed: tuple[Ints, Ints], undirected: tuple[Ints, Ints]
) -> tuple[Ints, Ints]:
    """Tails and heads for the undirected edges that make no cycle and no new unshielded collider.

    Repeatedly removes a node that can be a sink (Dor and Tarsi 1992). Removing a node changes that
    test only for its neighbours, so only they are tried again.
    """

    def refuse(left: int, right: int, reason: str) -> GraphError:
        return GraphError(
            f"cannot interpret the edge {label(nodes[left])} -- {label(nodes[right])}: {reason}"
        )

    adjacent: list[set[int]] = [set() for _ in nodes]
    unoriented: list[set[int]] = [set() for _ in nodes]
    children: list[set[int]] = [set() for _ in nodes]
    for tail, head in zip(*directed, strict=True):
        children[tail].add(head)
        adjacent[tail].add(head)
        adjacent[head].add(tail)
    for left, right in zip(*undirected, strict=True):
        if left == right or right in adjacent[left]:
            raise refuse(left, right, "a CPDAG joins two different nodes by at most one edge")
        for end, other in ((left, right), (right, left)):
            unoriented[end].add(other)
            adjacent[end].add(other)

    def can_be_sink(node: int) -> bool:
        around = adjacent[node]
        return not children[node] and all(
            len(adjacent[other]) >= len(around) and len(around - adjacent[other]) == 1
            for other in unoriented[node]
        )

    tails, heads = array("i"), array("i")
    remaining = set(range(len(nodes)))
    candidates = set(remaining)
    while candidates:
        trying, candidates = sorted(candidates & remaining, reverse=True), set()
        for node in filter(can_be_sink, trying):
            remaining.remove(node)
            tails.extend(sorted(unoriented[node]))
            heads.extend([node] * len(unoriented[node]))
            candidates |= adjacent[node]
            for other in adjacent[node]:
                for around in (adjacent, unoriented, children):
                    around[other].discard(node)
    if remaining:
        pairs = list(zip(*undirected, strict=True))
        left, right = next((pair for pair in pairs if remaining.issuperset(pair)), pairs[0])
        raise refuse(left, right, "the graph is not a CPDAG, since no DAG has just its edges and colliders")
    return tails, heads
