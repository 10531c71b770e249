"""Which criterion is sound under which assumption, and the graph on which each one searches."""

from __future__ import annotations

from typing import Literal

from dsep._kernels.digraph import Digraph, Ints
from dsep._kernels.loops import find_blocks, find_gates, find_loops, with_hubs
from dsep._kernels.search import Engine
from dsep.errors import unknown_name
from dsep.graph import Graph

Assumption = Literal["unique", "loopwise", "finite", "finite-convergent", "linear"]

D, SIGMA, CLOSURE, BLOCK = range(4)
CRITERION_NAMES = ("d-separation", "sigma-separation", "closure separation", "block separation")
CRITERIA: dict[str, int] = {
    "unique": BLOCK,
    "loopwise": SIGMA,
    "finite": CLOSURE,
    "finite-convergent": D,
    "linear": D,
}

ASSUMPTIONS: dict[Assumption, str] = {
    "unique": "the equations have one solution for each value of the noise",
    "loopwise": "each loop has one solution for every value of its inputs",
    "finite": "variables take finitely many values, and the equations have one solution",
    "finite-convergent": "variables are finite, and some updating scheme always reaches the solution",
    "linear": "the equations are linear with one solution, and each has continuous noise of its own",
}


def criterion_for(assume: str) -> int:
    if not isinstance(assume, str) or assume not in CRITERIA:
        raise unknown_name(assume, CRITERIA, "assumption")
    return CRITERIA[assume]


def engine_for(graph: Graph, criterion: int) -> Engine:
    """The search for a criterion, built on first use and kept with the graph."""
    engine: Engine | None = graph._engines[criterion]
    if engine is None:
        if criterion != D and not graph._loop_structure[1]:
            engine = engine_for(graph, D)
        else:
            engine = build_engine(graph._digraph, graph._loop_structure, criterion)
        graph._engines[criterion] = engine
    return engine


def build_engine(digraph: Digraph, loop_structure: tuple[Ints, int, Ints], criterion: int) -> Engine:
    loop_of, loops, order = loop_structure
    if criterion == D or not loops:
        return Engine(digraph, None if loops else order)
    group_of, groups = grouping(digraph, loop_structure, criterion)
    if criterion == CLOSURE:
        gate_of, gate_above = find_gates(digraph, loop_of, group_of, groups, order)
        return Engine(digraph, None, gate_of, gate_above) if loops > groups else Engine(digraph)
    derived = with_hubs(digraph, group_of, groups)
    return Engine(derived, find_loops(derived)[2])


def grouping(digraph: Digraph, loop_structure: tuple[Ints, int, Ints], criterion: int) -> tuple[Ints, int]:
    """The groups of nodes that a criterion treats as solved together, and their number."""
    loop_of, loops, _ = loop_structure
    return (loop_of, loops) if criterion == SIGMA else find_blocks(digraph, loop_of)
