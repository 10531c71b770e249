"""Cells of text as a column of numbers or of categories. What could be read two ways is refused."""

from __future__ import annotations

import unicodedata
from collections import Counter
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, field

import numpy as np

from dsep.data import numerals
from dsep.data.columns import MAX_NUMBERED_LEVELS, Array, Column, column_of_codes, column_of_numbers
from dsep.errors import DataError
from dsep.statements import Node, counted, listing

_SPREADSHEET_ERRORS = {"#n/a", "#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!"}
_MISSING = {"", "na", "n/a", "n.a.", "nan", "-nan", "<na>", "nat", "null", "\\n", "?", ".", ".."}
_MISSING |= _SPREADSHEET_ERRORS | {"-", "--", "\u2013", "\u2014"}
_MISSING_AMONG_NUMBERS = {"none", "missing", "unknown"}  # Among words, these are categories like any other.
_LEVELS_OF_A_LABEL = 20
_GLANCE = 200


@dataclass
class Reading:
    """The caller's choices for a table, and what the reader has to tell the caller."""

    categorical: Collection[Node] = ()
    numeric: Collection[Node] = ()
    missing: Collection[str] = ()
    decimal: str | None = None
    notes: list[str] = field(default_factory=list)
    read_as_missing: Counter[str] = field(default_factory=Counter)

    def is_missing(self, cell: str, among_numbers: bool) -> bool:
        word = cell.casefold()
        return word in _MISSING or cell in self.missing or (among_numbers and word in _MISSING_AMONG_NUMBERS)

    def all_notes(self) -> list[str]:
        spelled = [f"{cell!r} ({counted(n, 'cell')})" for cell, n in self.read_as_missing.items() if cell]
        return [*self.notes, f"Read as missing: {listing(spelled, 8)}."] if spelled else self.notes


def joined(cells: Iterable[str]) -> str:
    """A column as one text, a cell a line, which takes a tenth of the memory of a list."""
    listed = list(cells)
    text = "\n".join(listed)
    if text.count("\n") < len(listed):
        return text
    return "\n".join(cell.replace("\n", " ") for cell in listed)


def columns_of_text(
    texts: dict[Node, str], reading: Reading, where: Callable[[int], str], usual_decimal: str | None
) -> dict[Node, Column]:
    """The columns that `joined` texts hold. ``where`` names a row for messages.

    A column's decimal mark is the caller's, or the one its cells prove, or the one that the other columns
    prove, or ``usual_decimal``.
    """
    proven = {name: numerals.decimal_marks(numerals.plain(text)) for name, text in texts.items()}
    elsewhere: set[str] = set().union(*proven.values())
    columns = {}
    for name, text in texts.items():
        marks = proven[name] or elsewhere
        decimal = reading.decimal or (next(iter(marks)) if len(marks) == 1 else None)
        decimal = decimal or (None if marks and not proven[name] else usual_decimal)
        columns[name] = _column(name, text, decimal, reading, where)
    return columns


def _column(
    name: Node, text: str, decimal: str | None, reading: Reading, where: Callable[[int], str]
) -> Column:
    cells = text.split("\n")
    if name in reading.categorical:
        return _categories(name, cells, reading)
    # A column that repeats itself is read once for each distinct cell.
    repeats = len(set(cells[:_GLANCE])) <= _GLANCE // 2
    distinct = list(dict.fromkeys(cells)) if repeats else cells
    written = numerals.plain("\n".join(distinct) if repeats else text)
    values = _numbers(written, decimal or ".")
    unread = [distinct[row] for row in np.flatnonzero(np.isnan(values))]
    if any(not reading.is_missing(cell, True) for cell in dict.fromkeys(unread)):
        written = numerals.without_unit(written)
        values = _numbers(written, decimal or ".")
    if reading.missing:
        values[[cell in reading.missing for cell in distinct]] = np.nan
    if repeats:
        values = values[_codes(cells, {cell: code for code, cell in enumerate(distinct)})]
    unread_counts = Counter(cells[row] for row in np.flatnonzero(np.isnan(values)).tolist())
    words = {cell: count for cell, count in unread_counts.items() if not reading.is_missing(cell, True)}
    numbers = len(cells) - unread_counts.total()

    if (words or not numbers) and (dates := _dates(cells, reading)) is not None:
        return column_of_numbers(name, dates)
    if decimal is None and (unclear := numerals.EITHER_WAY.search(written)):
        row = cells.index(distinct[written.count("\n", 0, unclear.start())])
        raise DataError(
            f"{where(row)}: {cells[row]!r} in column {name!r} could have a decimal mark or a thousands mark; "
            'give the decimal mark with --decimal , or --decimal . (decimal="," in Python)'
        )
    if words and (name in reading.numeric or _are_strays(words, values)):
        word = next(iter(words))
        raise DataError(
            f"{where(cells.index(word))}: {word[:40]!r} is not a number"
            f"{', as others in' if numbers else ', in'} column {name!r}{' are' if numbers else ''}; "
            "correct it, or name it with --missing, or name the column with --categorical "
            "(missing= and categorical= in Python)"
        )
    if words or not numbers:
        column = _categories(name, cells, reading)
        if column.coded[1] > max(_LEVELS_OF_A_LABEL, len(column.present) // 2):
            raise DataError(
                f"column {name!r} holds text, such as {next(iter(words))[:40]!r}, that differs in most rows; "
                "write it as numbers or as dates like 2024-12-31, or name it with --categorical"
            )
        return column
    reading.read_as_missing.update(unread_counts)
    if (infinite := np.flatnonzero(np.isinf(values))).size:
        raise DataError(
            f"{where(infinite[0])}: {cells[infinite[0]][:40]!r} in column {name!r} is infinite; "
            "correct it, or name it with --missing"
        )
    return column_of_numbers(name, values)


def _numbers(written: str, decimal: str) -> Array:
    return numerals.floats(numerals.in_python_form(written, decimal).split("\n"))


def _codes(cells: list[str], code_of: dict[str, int]) -> Array:
    return np.fromiter(map(code_of.__getitem__, cells), np.intp, len(cells))


def _are_strays(words: dict[str, int], values: Array) -> bool:
    """Whether these words are slips among numbers, and not levels beside them as in 0, 1, 2, 3+."""
    numbers = values[~np.isnan(values)]
    if len(np.unique(numbers)) > MAX_NUMBERED_LEVELS or (numbers != np.rint(numbers)).any():
        return True
    return len(numbers) > sum(words.values()) and min(words.values()) == 1


def _dates(cells: list[str], reading: Reading) -> Array | None:
    """Seconds, if every cell is an ISO date, with or without a local time."""
    if not numerals.ISO_DATE.fullmatch(next((c for c in cells if not reading.is_missing(c, True)), "")):
        return None
    cells = ["NaT" if reading.is_missing(cell, True) else cell for cell in cells]
    if not all(cell == "NaT" or numerals.ISO_DATE.fullmatch(cell) for cell in cells):
        return None
    try:
        return seconds(np.array(cells, "datetime64[us]"))
    except ValueError:
        return None


def seconds(moments: Array) -> Array:
    """Dates or durations as numbers."""
    durations = moments - np.datetime64(0, "s") if moments.dtype.kind == "M" else moments
    numbers: Array = durations / np.timedelta64(1, "s")
    return numbers


def _categories(name: Node, cells: list[str], reading: Reading) -> Column:
    counts = Counter(cells)
    signs = "+" in counts or "++" in counts
    gaps = {
        cell: count
        for cell, count in counts.items()
        if reading.is_missing(cell, False) and not (signs and cell in ("-", "--"))
    }
    reading.read_as_missing.update(gaps)
    spellings = [cell for cell in counts if cell not in gaps]
    level_of = {cell: " ".join(unicodedata.normalize("NFKC", cell).split()).rstrip(".") for cell in spellings}
    if _case_is_a_slip(set(level_of.values())):
        level_of = {cell: level.casefold() for cell, level in level_of.items()}
    first: dict[str, str] = {}
    merged = [
        f"{cell!r} as {first[level]!r}"
        for cell, level in level_of.items()
        if first.setdefault(level, cell) != cell
    ]
    if merged:
        reading.notes.append(f"In column {name!r}, read {listing(merged, 4)}.")
    code_of = {level: code for code, level in enumerate(sorted(first))}
    codes = dict.fromkeys(gaps, -1) | {cell: code_of[level] for cell, level in level_of.items()}
    return column_of_codes(name, _codes(cells, codes))


def _case_is_a_slip(levels: set[str]) -> bool:
    """Yes and YES are one level, but the genotypes AA, Aa and aa are three, as are AABB, AaBb and aabb."""
    spellings = Counter(level.casefold() for level in levels)
    return len(spellings) > 1 and all(
        level in (level.lower(), level.upper(), level.title(), level.capitalize())
        for level in levels
        if spellings[level.casefold()] > 1
    )
