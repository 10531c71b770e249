"""The Bayesian Interchange Format, 0.15, as JavaBayes, bnlearn, pgmpy and aGrUM each write it."""

from __future__ import annotations

import re
from itertools import product

from dsep.errors import ModelError, ParseError
from dsep.formats.networks import NetworkBuilder, Row, numbers, variables_to_write
from dsep.models.model import Model, at_line

# Strings, comments and properties may hold any punctuation, so they are set aside first.
_ASIDE = re.compile(
    r"""(?=["/pP])(?: "[^"]*"? | //[^\n]* | /\*(?s:.*?)(?:\*/|\Z)
      | (?<![^\s{;}])(?i:property)(?=[\s"])(?!\s*[,|(){}]) (?:[^;"]+|"[^"\n]*"|")* ;? )""",
    re.VERBOSE,
)
_BLOCK = re.compile(
    r"\s*(network|variable|probability)\b([^{}]*)\{([^{}]*)(?:\{([^{}]*)\}([^{}]*))?\}[\s;]*", re.IGNORECASE
)
_TYPE = re.compile(r"\s*type\s+discrete\s*(?:\[\s*(\d{1,9})\s*\]\s*)?", re.IGNORECASE)
_KEYWORD = re.compile(r"(table|default)\b(.*)", re.IGNORECASE | re.DOTALL)
_PROPERTY = re.compile(r"\0(\d+)\0")
_BARE = re.compile(r"[A-Za-z_][\w.-]*|\d\w*", re.ASCII)
_RESERVED = frozenset(
    ["network", "variable", "probability", "property", "type", "discrete", "default", "table"]
)


def parse(text: str) -> Model:
    """The network in BIF text, as a model of tables."""
    return _Reader(text).read()


class _Reader:
    def __init__(self, text: str) -> None:
        self.strings: dict[str, str] = {}
        self.properties: list[str] = []
        self.place = 0
        if "\r" in text:
            text = text.replace("\r\n", "\n").replace("\r", "\n")
        if "\0" in text:
            raise ParseError(
                "a NUL character; this is not a text file", text.count("\n", 0, text.index("\0")) + 1
            )
        needed = any(mark in text for mark in ('"', "/", "roperty", "ROPERTY"))
        self.text = _ASIDE.sub(self._set_aside, text) if needed else text
        self.network = NetworkBuilder()

    def _set_aside(self, match: re.Match[str]) -> str:
        found = match[0]
        end = {'"': '"', "/": "*/" if found[1:2] == "*" else ""}.get(found[0], ";")
        if not found[len(end) :].endswith(end):
            kind = {'"': "quote", "/": "comment"}.get(found[0], "property")
            raise ParseError(
                f"the {kind} is never closed with {end}", match.string.count("\n", 0, match.start()) + 1
            )
        stand_in = ""
        if found[0] == '"':
            self.strings[stand_in := f'"{len(self.strings)}"'] = found[1:-1]
        elif found[0] != "/":
            stand_in = f"\0{len(self.properties)}\0"
            self.properties.append(found)
        return f" {stand_in} " + "\n" * found.count("\n")

    def read(self) -> Model:
        text, tables = self.text, []
        with at_line(lambda: text.count("\n", 0, self.place) + 1):
            end = 0
            while block := _BLOCK.match(text, end):
                self.place, end = block.start(1), block.end()
                kind = block[1].lower()
                if kind == "variable":
                    self._variable(block)
                elif block[4] is not None:
                    raise ParseError(f"the {kind} block is never closed with }}")
                elif kind == "probability":
                    tables.append(block)
            if rest := text[end:].lstrip():
                self.place = len(text) - len(rest)
                word = rest.split(maxsplit=1)[0].partition("(")[0]
                if word.lower() in ("network", "variable", "probability"):
                    raise ParseError(f"the {word} block is never closed with }}; is the file cut short?")
                raise ParseError(
                    f"expected network, variable or probability, not {self.strings.get(word, word)!r:.60}"
                )
            for block in tables:
                self.place = block.start(1)
                self._table(block)
            self.place = len(text.rstrip())
            return self.network.model()

    def _names(self, text: str, count: int | None = None) -> tuple[str, ...]:
        """Names with commas between them, or else with spaces. Only the former may hold spaces unquoted."""
        names = tuple(map(str.strip, text.split(",")))
        if len(names) != count or "" in names:
            names = tuple(text.replace(",", " ").split())
        return tuple(map(self.strings.get, names, names)) if '"' in text else names

    def _variable(self, block: re.Match[str]) -> None:
        outside = block[3] + ";" + (block[5] or "")
        properties = [self.properties[int(number)] for number in _PROPERTY.findall(outside)]
        before, _, after = (
            (_PROPERTY.sub("", outside) if properties else outside).lstrip("; \n\t").partition(";")
        )
        names, declared = self._names(block[2], 1), _TYPE.fullmatch(before)
        if len(names) != 1:
            raise ParseError("a variable needs one name")
        if not declared or block[4] is None or after.replace(";", "").strip():
            raise ParseError(f"expected 'type discrete [ n ] {{ a, b, ... }};' in the variable {names[0]!r}")
        count = int(declared[1]) if declared[1] else block[4].count(",") + 1 if "," in block[4] else None
        states = self._names(block[4], count)
        if count not in (None, len(states)):
            raise ParseError(f"{names[0]!r} is declared with {count} states, but lists {len(states)}")
        self.network.add_variable(names[0], states, properties)

    def _table(self, block: re.Match[str]) -> None:
        name, *parents = self._scope(block[2].strip())
        entries: dict[str, list[float]] = {}
        rows: list[Row] = []
        self.place = block.start(3)
        for raw in block[3].split(";"):
            entry = (_PROPERTY.sub("", raw) if "\0" in raw else raw).lstrip()
            start = self.place
            self.place += len(raw) - len(entry)
            if entry.startswith("(") and ")" in entry:
                key, _, row = entry[1:].rpartition(")")
                rows.append((self._names(key, len(parents)), numbers(row)))
            elif keyword := _KEYWORD.match(entry):
                if keyword[1].lower() in entries:
                    raise ParseError(f"the table of {name!r} has two '{keyword[1]}' entries")
                entries[keyword[1].lower()] = numbers(keyword[2])
            elif entry:
                raise ParseError(f"expected a row, 'table' or 'default', not {entry.split()[0]!r:.60}")
            self.place = start + len(raw) + 1
        self.place = block.start(1)
        whole, default = entries.get("table"), entries.get("default")
        self.network.add_table(name, parents, whole=whole, own_state_slowest=True, default=default, rows=rows)

    def _scope(self, header: str) -> tuple[str, ...]:
        """The variable and its parents, from ``( a | b, c )`` or ``( a b c )``."""
        inner = header[1:-1].replace("|", ",", 1).strip().removesuffix(",")
        names = self._names(inner, inner.count(",") + 1)
        if not all(name in self.network.states for name in names):
            spaced = self._names(inner)
            names = (
                spaced if "|" not in header or all(name in self.network.states for name in spaced) else names
            )
        if not (header.startswith("(") and header.endswith(")") and names):
            raise ParseError("expected 'probability ( variable | parent, ... )'")
        return names


def to_text(obj: object) -> str:
    """An acyclic finite model with no shared noise, as BIF."""
    variables = list(variables_to_write(obj, "bif"))
    states = {variable.name: list(map(_word, variable.states)) for variable in variables}
    lines = ["network unknown {", "}"]
    for variable in variables:
        lines.append(f"variable {_word(variable.name)} {{")
        lines.append(f"  type discrete [ {len(variable.states)} ] {{ {', '.join(states[variable.name])} }};")
        lines += [*(f"  property {text};" for text in variable.properties), "}"]
    for name, _, parents, rows, _ in variables:
        lines.append(
            f"probability ( {_word(name)}{' | ' * bool(parents)}{', '.join(map(_word, parents))} ) {{"
        )
        for key, row in zip(product(*map(states.__getitem__, parents)), rows, strict=True):
            lines.append(f"  {'(' + ', '.join(key) + ')' if key else 'table'} {', '.join(row)};")
        lines.append("}")
    return "\n".join(lines) + "\n"


def _word(name: str) -> str:
    if _BARE.fullmatch(name) and name.lower() not in _RESERVED:
        return name
    if '"' in name or not name.isprintable():
        raise ModelError(f"bif cannot hold the name {name!r}; scm and json can")
    return f'"{name}"'
