"""``dsep examples``"""

from __future__ import annotations

from typing import Annotated

from cyclopts import Parameter

from dsep.cli.options import Json
from dsep.cli.output import say, to_json
from dsep.examples import NAMES, example_summary, example_text


def examples(
    name: Annotated[str | None, Parameter(help="An example whose source to print.")] = None,
    /,
    *,
    json: Json = False,
) -> int:
    """List the built-in examples, or print one. Any command takes one as example:NAME.

    Example: dsep examples neal
    """
    names = NAMES if name is None else [name.removeprefix("example:")]
    entries = [{"name": each, "summary": example_summary(each), "text": example_text(each)} for each in names]
    if json:
        say(to_json({"examples": entries} if name is None else entries[0], indent=2))
    elif name is not None:
        say(entries[0]["text"].rstrip("\n"))
    else:
        for entry in entries:
            say(f"{entry['name']:<15}{entry['summary']}")
        say("\nTry: dsep check example:chain mood pet --given friend")
    return 0
