"""The arguments that several commands share, and how they become graphs, nodes and budgets."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from time import monotonic
from typing import TYPE_CHECKING, Annotated, Any

from cyclopts import Parameter

from dsep.budget import Budget
from dsep.errors import ModelError
from dsep.graph import Graph
from dsep.separation.criteria import Assumption
from dsep.statements import Node, label

if TYPE_CHECKING:
    from dsep.models import Model

Source = Annotated[
    str,
    Parameter(
        help='A file, - for standard input, arrows such as "a -> b <- c", or example:NAME.',
        allow_leading_hyphen=True,
    ),
]
Format = Annotated[str | None, Parameter(help="The source's format, where its extension does not tell.")]
NodeList = Annotated[list[str] | None, Parameter(consume_multiple=True)]
Given = Annotated[NodeList, Parameter(name=("--given", "-g"), help="The observed nodes.")]
Assume = Annotated[Assumption, Parameter(help="The class of models. It matters only with feedback loops.")]
Json = Annotated[bool, Parameter(help="Print JSON.", show_default=False)]
Strict = Annotated[bool, Parameter(help="Exit with 1 if the report finds a problem.", show_default=False)]
Seconds = Annotated[float, Parameter(help="Seconds to spend before giving up as undecided.")]
Limit = Annotated[int, Parameter(help="Stop after this many, and say so. 0 means no limit.")]

_QUIET_SECONDS = 0.5


def load(source: str, format: str | None = None) -> Any:
    """The graph or model that a SOURCE argument stands for."""
    from dsep import formats

    if source == "-":
        return formats.read_stream(sys.stdin.buffer, format)
    if not os.path.exists(source):
        if source.startswith("example:"):
            from dsep.examples import example

            return example(source.removeprefix("example:"))
        if is_inline(source):
            return formats.parse(source, format or formats.format_of_text(source))
    return formats.read(source, format)


def is_inline(source: str) -> bool:
    """Whether a SOURCE that is no file looks like a graph or model, and not like a mistyped file name."""
    return any(sign in source for sign in ("->", "<-", "→", "←", "↔", " -- ", "{", "[", "\n", "~ ", " = "))


def load_model(source: str, format: str | None = None) -> Model:
    loaded: Graph | Model = load(source, format)
    if isinstance(loaded, Graph):
        raise ModelError("this needs a model with equations or tables (.scm, .bif, .bnet), not a bare graph")
    return loaded


def nodes_named(graph: Graph, words: str | Iterable[str] | None) -> list[Node]:
    """The nodes that typed words name. A word that is not itself a name is split at its commas.

    Unknown names are passed on, for the question that uses them to refuse.
    """
    found: list[Node] = []
    printed: dict[str, Node] | None = None
    for word in [words] if isinstance(words, str) else words or ():
        if word in graph:
            found.append(word)
            continue
        if printed is None:
            printed = {str(node): node for node in graph.nodes}  # JSON files can hold names such as 7.
        parts = [word] if word in printed else [part.strip() for part in word.split(",")]
        found += [printed.get(part, part) for part in parts if part]
    return found


@contextmanager
def budget_with_progress(seconds: float) -> Iterator[Budget]:
    """A budget that shows a progress bar on the terminal once the work has taken a moment."""
    started = monotonic()
    bar: Any = None

    def show(task: str, done: float, total: float | None) -> None:
        nonlocal bar
        if bar is None:
            if monotonic() - started < _QUIET_SECONDS:
                return
            bar = _progress_bar()
        (state,) = bar.tasks
        state.total, state.finished_time = total, None  # `update` cannot make a total unknown again.
        bar.update(state.id, description=label(task), completed=done)

    try:
        yield Budget(seconds, progress=show if sys.stderr.isatty() else None)
    finally:
        if bar is not None:
            bar.stop()


def _progress_bar() -> Any:
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

    columns = (
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        TaskProgressColumn(),
        TimeElapsedColumn(),
    )
    bar = Progress(
        *columns, console=Console(stderr=True), transient=True, redirect_stdout=sys.stdout.isatty()
    )
    bar.add_task("")
    bar.start()
    return bar
