"""The immutable graph, and the step from its names to the kernels' numbers."""

from dsep.graph.coerce import GraphLike, as_graph
from dsep.graph.graph import ROLES, Edge, Graph

__all__ = ["ROLES", "Edge", "Graph", "GraphLike", "as_graph"]
