"""How each peer is called, with everything that it allows parsed beforehand."""

from __future__ import annotations

import json
import shutil
import subprocess
from collections.abc import Callable, Iterable, Sequence
from typing import Any

_RULES = """EDGES --> <--
SETS X, Z
START <-- AT X
OUTPUT ...

--> | <-- | current in Z
... | ... | current not in Z"""


def cifly(edges: Iterable[tuple[int, int]]) -> tuple[Callable[..., list[int]], Any, Any]:
    """CIfly's ``reach``, with the graph and the d-separation rules to pass to it."""
    import ciflypy

    rules = ciflypy.Ruletable(_RULES, table_as_string=True)
    return ciflypy.reach, ciflypy.Graph({"-->": list(edges)}, rules), rules


def networkx_graph(nodes: Iterable[Any], edges: Iterable[tuple[Any, Any]]) -> Any:
    import networkx

    graph = networkx.DiGraph()
    graph.add_nodes_from(nodes)
    graph.add_edges_from(edges)
    return graph


def agrum_dag(nodes: int, edges: Iterable[tuple[int, int]]) -> Any:
    import pyagrum

    dag = pyagrum.DAG()
    dag.addNodes(nodes)
    for edge in edges:
        dag.addArc(*edge)
    return dag


def dagitty(text: str, calls: Sequence[str], seconds: float = 120) -> list[tuple[float, Any]] | None:
    """The time and the value of each R expression on the graph ``g``; None without R's dagitty."""
    if shutil.which("Rscript") is None:
        return None
    script = f"library(dagitty); g <- dagitty({json.dumps(text)})\n"
    for call in calls:
        script += f't <- system.time(v <- {call})[["elapsed"]]\n'
        script += 'cat(jsonlite::toJSON(list(t, v), auto_unbox=TRUE), "\\n")\n'
    done = subprocess.run(
        ["Rscript", "-"], input=script, capture_output=True, text=True, timeout=seconds, check=True
    )
    return [tuple(json.loads(line)) for line in done.stdout.splitlines()]
