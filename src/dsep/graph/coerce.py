"""Whatever a caller passes as a graph, as a `Graph`."""

from __future__ import annotations

from typing import Any

from dsep.graph.graph import Graph

GraphLike = Any  # A Graph, a Model, or a graph of networkx, pgmpy, pyAgrum or causal-learn.


def is_model(source: GraphLike) -> bool:
    return isinstance(getattr(source, "graph", None), Graph)


def as_graph(source: GraphLike) -> Graph:
    """A graph as it stands, a model's graph, or a copy of another library's graph.

    It reads the graphs of networkx, pgmpy, pyAgrum and causal-learn, with their latent nodes, roles and
    kinds of edge. Convert once if you ask many questions: each call copies the whole graph.
    """
    if isinstance(source, Graph):
        return source
    if is_model(source):
        graph: Graph = source.graph
        return graph
    from dsep.graph.foreign import copy_of

    return copy_of(source)
