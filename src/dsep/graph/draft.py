"""A graph while it is being read from a file or from another library, and the conventions they share."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Mapping
from itertools import chain, product
from math import isfinite
from typing import Any

from dsep.errors import MAX_EDGES, GraphError
from dsep.graph.graph import ROLES, Edge, Graph, Point
from dsep.graph.numbering import too_many_edges
from dsep.statements import Node, label

# What each tool calls a role: dagitty, DoWhy and pgmpy.
ROLE_WORDS = {
    **{role: role for role in ROLES},
    **dict.fromkeys(("latents", "unobserved", "unmeasured"), "latent"),
    **dict.fromkeys(("exposures", "treatment"), "exposure"),
    "outcomes": "outcome",
    "adjustment": "adjusted",
}
NODE_KEYS = frozenset((*ROLE_WORDS, "observed", "role", "roles", "pos", "x", "y"))
YES = frozenset(("1", "1.0", "true", "t", "yes", "y"))
NO = frozenset(("0", "0.0", "false", "f", "no", "n"))

# An edge is written by the mark at each end: a tail, an arrowhead or a circle.
TAIL, HEAD, CIRCLE = "-", ">", "o"
_KIND_OF_ARROW = {"->": "directed", "<-": "directed", "<->": "bidirected", "--": "undirected"}
_GRAPH_KINDS = {"cpdag": "cpdag", "pdag": "cpdag", "pattern": "cpdag", "mag": "mag", "pag": "pag"}
_SMALL_BUNDLE = 64


def arrow_between(left: str, right: str) -> str:
    """The arrow with these two end marks.

    >>> arrow_between(TAIL, HEAD), arrow_between(HEAD, HEAD), arrow_between(CIRCLE, HEAD)
    ('->', '<->', 'o->')
    """
    arrow = f"{'<' if left == HEAD else left}-{right}"
    return {"-->": "->", "<--": "<-", "---": "--"}.get(arrow, arrow)


def uninterpretable(left: Node, arrow: str, right: Node, reason: str) -> GraphError:
    return GraphError(f"cannot interpret the edge {label(left)} {arrow} {label(right)}: {reason}")


class Draft:
    """Collects nodes, edges and roles. ``finish`` refuses whatever would need a guess.

    ``cpdag_hint`` tells the user how the source can say that it is a CPDAG.
    """

    def __init__(self, cpdag_hint: str = "") -> None:
        self.nodes: dict[Node, None] = {}
        self.edges: dict[str, list[Edge]] = {"directed": [], "bidirected": [], "undirected": []}
        self.roles: dict[str, list[Node]] = {role: [] for role in ROLES}
        self.positions: dict[Node, Point] = {}
        self.kind: str | None = None
        self._cpdag_hint = cpdag_hint
        # Edges between groups stay unexpanded, so that a small file past the limit costs nothing.
        self._bundles: list[tuple[str, Collection[Node], Collection[Node]]] = []
        self._bundled = 0

    def declare(self, kind: object) -> None:
        """Records that the source calls itself a CPDAG, MAG or PAG. Other words mean nothing."""
        self.kind = _GRAPH_KINDS.get(str(kind).strip().lower(), self.kind)

    def join(self, left: Node, arrow: str, right: Node) -> None:
        kind = _KIND_OF_ARROW.get(arrow)
        if kind is None:
            raise uninterpretable(left, arrow, right, "its circle mark (a PAG) leaves the direction open")
        self.edges[kind].append((right, left) if arrow == "<-" else (left, right))

    def join_all(self, lefts: Collection[Node], arrow: str, rights: Collection[Node]) -> None:
        count = len(lefts) * len(rights)
        self._bundled += count
        if self._bundled > MAX_EDGES:
            raise too_many_edges()
        if count > _SMALL_BUNDLE and arrow in _KIND_OF_ARROW:
            tails, heads = (rights, lefts) if arrow == "<-" else (lefts, rights)
            self._bundles.append((_KIND_OF_ARROW[arrow], tails, heads))
        elif count:
            for left, right in product(lefts, rights):
                self.join(left, arrow, right)

    def describe(self, node: Node, attributes: Mapping[Any, Any], y_sign: int = 1) -> None:
        """Takes a node's roles and position from attributes whose keys are in lower case."""
        for key in NODE_KEYS.intersection(attributes):
            value = attributes[key]
            if key in ROLE_WORDS:
                if str(value).strip().lower() in YES:
                    self.roles[ROLE_WORDS[key]].append(node)
            elif key == "observed":
                if str(value).strip().lower() in NO:
                    self.roles["latent"].append(node)
            elif key in ("role", "roles"):
                for word in ROLE_WORDS.keys() & re.findall(r"\w+", str(value).lower()):
                    self.roles[ROLE_WORDS[word]].append(node)
        if "pos" in attributes:
            self.place(node, attributes["pos"], y_sign)
        elif "x" in attributes and "y" in attributes:
            self.place(node, (attributes["x"], attributes["y"]), y_sign)

    def place(self, node: Node, point: Any, y_sign: int = 1) -> None:
        """Sets a position, if ``point`` is one: other tools also use these attributes for other things."""
        try:
            x, y, *_ = map(float, point.strip("!()[] ").split(",") if isinstance(point, str) else point)
        except (TypeError, ValueError, OverflowError):
            return
        if isfinite(x) and isfinite(y):
            self.positions[node] = (x, y * y_sign + 0.0)

    def _all(self, kind: str) -> Iterable[Edge]:
        bundles = [product(tails, heads) for of_kind, tails, heads in self._bundles if of_kind == kind]
        return chain(self.edges[kind], *bundles) if bundles else self.edges[kind]

    def finish(self) -> Graph:
        if self.kind == "pag":
            for arrow in ("--", "<->", "->"):
                for left, right in self._all(_KIND_OF_ARROW[arrow]):
                    raise uninterpretable(
                        left, arrow, right, "the graph is a PAG, which stands for many MAGs"
                    )
        if self.kind is None:
            for left, right in self._all("undirected"):
                hint = self._cpdag_hint and f". If the graph is a CPDAG, {self._cpdag_hint}"
                raise uninterpretable(
                    left, "--", right, f"it is undirected, and dsep guesses no direction{hint}"
                )
        parts: dict[str, Any] = {**{kind: self._all(kind) for kind in self.edges}, **self.roles}
        return Graph(nodes=self.nodes, positions=self.positions, mag=self.kind == "mag", **parts)


def kind_of(graph: Graph) -> str | None:
    """The word that `Draft.declare` needs to read this graph back."""
    return "mag" if graph.mag else "cpdag" if graph.undirected else None


def role_attributes(graph: Graph) -> dict[Node, dict[str, str]]:
    """The attributes from which `Draft.describe` reads the roles back. ``observed`` is DoWhy's."""
    attributes: dict[Node, dict[str, str]] = {node: {"observed": "no"} for node in graph.latent}
    for role in ROLES[1:]:
        for node in getattr(graph, role):
            marks = attributes.setdefault(node, {})
            marks["role"] = f"{marks['role']} {role}" if "role" in marks else role
    return attributes
