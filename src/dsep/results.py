"""What every answer can do: print itself, turn into JSON, and show itself in a notebook."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

ANSWERS = {True: "yes", False: "no", None: "undecided"}


class Displayable:
    """Shown in notebooks as a picture or table where there is one, and otherwise as its text."""

    __slots__ = ()

    # Set by the package's root, since drawing sits in a layer that this one may not import.
    rich_views: Callable[[Any], dict[str, str]] = staticmethod(lambda shown: {})

    def _repr_mimebundle_(self, **_: object) -> dict[str, str]:
        return {"text/plain": str(self), **Displayable.rich_views(self)}


class Result(Displayable):
    """An answer with its evidence. ``str()`` is what the command line prints."""

    __slots__ = ()

    def to_dict(self) -> dict[str, Any]:
        """What the command line prints with ``--json``."""
        raise NotImplementedError
