"""Spreadsheet text as a table: the rows below its title and comments, and whole columns in bulk."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from itertools import dropwhile, islice, repeat

from dsep.data.cells import SPACES, Row, find_separator, split_rows
from dsep.errors import ParseError
from dsep.formats.spreadsheet import restore
from dsep.formats.table.headers import named_ends, numbered_ends, rows_are_causes

_OPENING_ROWS = 60
_CHUNK_CHARACTERS = 2**18
_MOST_TITLE_ROWS = 20
# The attributes that networkx puts after each edge, and the rule under the header of a Markdown table.
_DECORATION = re.compile(r"(?m) \{(?:'\w+': [^\n{]*)?\}(?=\r?$)|^\|[-:| ]+(?=\r?$)")
_COMMENT_LINES = re.compile(r"(?:[ \t]*(?:[#%].*)?\n)*")


def filled(cells: Sequence[str]) -> int:
    """The number of cells up to the last that holds anything."""
    return next((place for place in range(len(cells), 0, -1) if cells[place - 1]), 0)


class Sheet:
    """``opening`` holds the first rows of the table, from which its layout is worked out.

    ``titles`` holds the last row of one cell above them, if there is one.
    """

    def __init__(self, text: str, prefer_tabs: bool) -> None:
        if "}" in text or "|-" in text or "| -" in text:
            text = _DECORATION.sub("", text)
        comments = _COMMENT_LINES.match(text)
        below = text[comments.end() :] if comments else text
        sample = below[:4096].strip()
        has_tabs = prefer_tabs and "\t" in below and 2 * sample.count("\t") >= sample.count("\n")
        self.separator = "\t" if has_tabs else find_separator(below)
        self.text = text
        self.first_line = 1
        self.titles: list[Row] = []
        rows = self.rows()
        for row in rows:
            if row.cells[0].startswith(("#", "%")) and (
                self.separator == SPACES or not named_ends(row.cells)
            ):
                continue
            if filled(row.cells) > 1:
                self.opening = [row, *islice(rows, _OPENING_ROWS)]
                break
            self.titles[:] = [row]
        else:
            raise ParseError("expected rows of two cells or more, such as smoking,cancer", 1)
        self.drop(_wide_title_rows(self.opening))

    def rows(self) -> Iterator[Row]:
        first_line = self.first_line
        rows: Iterator[Row] = dropwhile(
            lambda row: row.line < first_line, split_rows(self.text, self.separator)
        )
        if "'" not in self.text:
            return rows
        return (Row(line, list(map(restore, cells))) for line, cells in rows)

    def drop(self, count: int) -> None:
        """Leaves out the first rows from here on."""
        self.opening = self.opening[count:]
        self.first_line = self.opening[0].line if self.opening else len(self.text) + 2

    def body(self, width: int) -> Iterator[Row]:
        """The rows without comments. Short ones are padded, unless they may have been cut off."""
        for row in self.rows():
            cells = row.cells
            if len(cells) != width:
                if cells[0].startswith(("#", "%")):
                    continue
                if filled(cells) > width:
                    raise ParseError(
                        f"expected {width} cells, but found {filled(cells)}; a name that holds the "
                        "separator needs quotes",
                        row.line,
                    )
                if len(cells) == 1:
                    alone = cells[0][:40] + self.separator
                    hint = f"; a node with no edges is written {alone!r}" if self.separator != SPACES else ""
                    raise ParseError(
                        f"expected {width} cells, but found only {cells[0][:40]!r}{hint}", row.line
                    )
                cells[:] = cells[:width] + [""] * (width - len(cells))
            yield row

    def line_of(self, row: int, width: int) -> int:
        return next(islice(self.body(width), row, None)).line

    def columns(self, width: int) -> list[list[str]]:
        """The columns of `body`. Equal cells are one object, which keeps a long list small."""
        columns: list[list[str]] = [[] for _ in range(width)]
        pool: dict[str, str] = {}
        for cells in self._cells_in_bulk(width):
            if cells is None:
                columns = [[] for _ in range(width)]
                continue
            cells = list(map(pool.setdefault, cells, cells))
            for place, column in enumerate(columns):
                column += cells[place::width]
        return columns

    def _cells_in_bulk(self, width: int) -> Iterator[list[str] | None]:
        """The cells of `body`, many rows at a time. None means: start again, the text is not plain."""
        text, separator = self.text, self.separator
        if "\r" in text and '"' not in text:
            text = text.replace("\r\n", "\n").replace("\r", "\n")
        start = 0
        for _ in range(self.first_line - 1 if self.opening else 0):
            start = text.find("\n", start) + 1
        is_plain = bool(self.opening) and "\r" not in text
        while is_plain and start < len(text):
            end = text.find("\n", start + _CHUNK_CHARACTERS) + 1 or len(text)
            cells = _plain_cells(text[start:end], separator, width)
            if cells is None:
                is_plain = False
            else:
                yield cells
            start = end
        if not is_plain:
            yield None
            rows = self.body(width)
            while cells := [cell for row in islice(rows, 500) for cell in row.cells]:
                yield cells


def _wide_title_rows(rows: list[Row]) -> int:
    """How many rows of several cells are a title. They must stand above a header, and look unlike edges."""
    for place, (line, cells) in enumerate(rows[:_MOST_TITLE_ROWS]):
        has_corner = rows_are_causes(cells[0]) is not None or (
            cells[0] == "" and len(cells) > 2 and all(cells[1:])
        )
        if not (has_corner or named_ends(cells) or numbered_ends(cells)):
            continue
        above = [cell for row in rows[:place] for cell in row.cells if cell]
        below = {cell for row in rows[place:] for cell in row.cells}
        if not above or len(set(above)) < len(above) or not below.isdisjoint(above):
            return 0
        if not has_corner and any(cell in row.cells for row in rows[place + 1 :] for cell in cells if cell):
            return 0
        is_set_off = line > rows[place - 1].line + 1 and rows[-1].line - line < 2 * (len(rows) - place - 1)
        is_prose = all(
            filled(row.cells) != filled(cells) or re.search(r"[ :]|\d[-/.]\d", "".join(row.cells))
            for row in rows[:place]
        )
        return place if place < len(rows) - 1 and (is_set_off or is_prose) else 0
    return 0


def _plain_cells(chunk: str, separator: str, width: int) -> list[str] | None:
    """The cells of lines that have no quotes and all the same width. This is several times faster than csv."""
    if '"' in chunk or (separator == SPACES and "\t" in chunk):
        return None
    lines = list(filter(None, chunk.split("\n")))
    if set(map(str.count, lines, repeat(separator))) != {width - 1} or separator * (width - 1) in lines:
        return None
    cells = list(map(str.strip, separator.join(lines).split(separator)))
    if separator == SPACES and "" in cells:
        return None
    return list(map(restore, cells)) if "'" in chunk else cells
