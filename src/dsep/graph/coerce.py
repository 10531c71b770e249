"""Whatever a caller passes as a graph, as a `Graph`."""

from __future__ import annotations

from typing import Any

from dsep.errors import GraphError
from dsep.graph.graph import Graph

GraphLike = Any  # A Graph, a Model, a networkx DiGraph or a pgmpy network.


def is_model(source: GraphLike) -> bool:
    return isinstance(getattr(source, "graph", None), Graph)


def as_graph(source: GraphLike) -> Graph:
    """A graph as it stands, a model's graph, or a copy of another library's graph."""
    if isinstance(source, Graph):
        return source
    if is_model(source):
        graph: Graph = source.graph
        return graph
    if hasattr(source, "is_directed") and source.is_directed():
        return Graph(source.edges(), nodes=source.nodes, latent=list(getattr(source, "latents", ())))
    raise GraphError(f"expected a graph or a model, not {type(source).__name__}; for text, use dsep.parse")
