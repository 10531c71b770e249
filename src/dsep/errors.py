"""The errors that bad input raises, and the limits past which input is refused."""

from __future__ import annotations

from collections.abc import Collection, Hashable

MAX_FILE_BYTES = 256 * 2**20
MAX_EDGES = 20_000_000
MAX_NESTING = 200

_MAX_NAMES_COMPARED = 20_000


class Error(ValueError):
    """Bad input. The message names the node, line or limit at fault."""


class UnknownNameError(Error):
    """A node, variable, column or option value that does not exist."""


class QueryError(Error):
    """A question that makes no sense as asked, such as one with overlapping sets."""


class GraphError(Error):
    """A graph that cannot be built, or is of the wrong kind for the question."""


class ModelError(Error):
    """A model that cannot be built, or cannot answer the question."""


class DataError(Error):
    """A table that cannot be tested."""


class FileError(Error):
    """A file that cannot be read or written."""


class LimitError(Error):
    """Input past one of the stated limits."""


class MissingExtraError(Error):
    """An optional package is needed. The message gives the install command."""


class UndecidedError(Error):
    """The budget ran out before the answer was known. This never means "no"."""


class ParseError(Error):
    """Text that breaks its format's rules. ``line`` and ``column`` count from 1."""

    def __init__(self, message: str, line: int | None = None, column: int | None = None) -> None:
        if line is not None:
            message = f"line {line}{'' if column is None else f', column {column}'}: {message}"
        super().__init__(message)
        self.line = line
        self.column = column


def nearest(name: object, known: Collection[Hashable]) -> Hashable | None:
    """The known name that ``name`` was most likely meant to be, if any is close."""
    from difflib import get_close_matches

    wanted = str(name).strip().casefold()[:200]
    folded = {str(candidate).casefold(): candidate for candidate in known}
    if wanted in folded:
        return folded[wanted]
    texts = [text for text in folded if len(text) <= 400]
    if len(texts) > _MAX_NAMES_COMPARED:
        # One slip leaves one half of a name whole; comparing the rest would take seconds.
        half = len(wanted) // 2
        texts = [text for text in texts if text.startswith(wanted[:half]) or text.endswith(wanted[half:])]
    matches = get_close_matches(wanted, texts[:_MAX_NAMES_COMPARED], n=1, cutoff=0.5)
    return folded[matches[0]] if matches else None


def unknown_name(name: object, known: Collection[Hashable], what: str = "node") -> UnknownNameError:
    """The error for a name that is not among ``known``, with the nearest one as a hint."""
    match = nearest(name, known)
    if match is not None:
        hint = f"; did you mean {match!r}?"
    elif 0 < len(known) <= 12:
        hint = f"; choose from {', '.join(map(repr, known))}"
    else:
        hint = ""
    return UnknownNameError(f"unknown {what} {name!r}{hint}")
