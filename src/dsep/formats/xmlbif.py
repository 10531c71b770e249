"""XMLBIF: version 0.3, and the earlier one of JavaBayes, which orders its tables the other way."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from html import escape
from xml.parsers import expat

from dsep.errors import MAX_NESTING, LimitError, ModelError, ParseError
from dsep.formats.networks import NetworkBuilder, numbers, variables_to_write
from dsep.models.model import Model, at_line

# The text is already decoded, and JavaBayes wrote its declaration in capitals, which XML forbids.
_DECLARATION = re.compile(r"\s*<\?xml\s[^>]*>", re.IGNORECASE)


@dataclass(slots=True)
class _Element:
    tag: str
    line: int
    attributes: dict[str, str]
    children: list[_Element] = field(default_factory=list)
    pieces: list[str] = field(default_factory=list)

    @property
    def text(self) -> str:
        return "".join(self.pieces).strip()

    def all(self, *tags: str) -> list[_Element]:
        return [child for child in self.children if child.tag in tags]

    def texts(self, *tags: str) -> list[str]:
        return [child.text for child in self.all(*tags)]

    def one(self, tag: str) -> _Element:
        found = self.all(tag)
        if len(found) != 1:
            raise ParseError(f"<{self.tag}> needs one <{tag}>, and has {len(found)}", self.line)
        return found[0]


def parse(text: str) -> Model:
    """The network in XMLBIF text, as a model of tables."""
    root = _document(text)
    if root.tag != "BIF":
        raise ParseError(f"expected <BIF>, not <{root.tag:.60}>", root.line)
    element = network = root.one("NETWORK")
    builder = NetworkBuilder()
    with at_line(lambda: element.line):
        for element in network.all("VARIABLE"):
            name = element.one("NAME").text
            for kind in (element.attributes.get("TYPE", "nature"), *element.texts("TYPE")):
                if kind.lower() not in ("nature", "discrete", "chance"):
                    raise ParseError(f"{name!r} is a {kind:.40} node; only discrete chance nodes can be read")
            builder.add_variable(name, element.texts("OUTCOME", "VALUE"), element.texts("PROPERTY"))
        for element in network.all("DEFINITION", "PROBABILITY"):
            whole, defaults = element.texts("TABLE"), element.all("DEFAULT")
            builder.add_table(
                element.one("FOR").text,
                element.texts("GIVEN"),
                whole=numbers(" ".join(whole)) if whole else None,
                own_state_slowest=element.tag == "PROBABILITY" and root.attributes.get("VERSION") != "0.3",
                default=numbers(element.one("DEFAULT").one("TABLE").text) if defaults else None,
                rows=[
                    (tuple(row.texts("VALUE")), numbers(row.one("TABLE").text))
                    for row in element.all("ENTRY")
                ],
            )
        element = network
        return builder.model()


def _document(text: str) -> _Element:
    parser = expat.ParserCreate("utf-8")
    parser.buffer_text = parser.specified_attributes = True
    opened = [_Element("", 1, {})]

    def start(tag: str, attributes: dict[str, str]) -> None:
        if len(opened) > MAX_NESTING:
            raise LimitError(
                f"line {parser.CurrentLineNumber}: elements nest more than {MAX_NESTING} deep, which is the limit"
            )
        named = {key.upper(): value for key, value in attributes.items()}
        element = _Element(tag.rpartition(":")[2].upper(), parser.CurrentLineNumber, named)
        opened[-1].children.append(element)
        opened.append(element)

    def refuse_entity(name: str, *_: object) -> None:
        raise ParseError(
            f"the XML entity {name!r:.60} is refused: entities can expand without limit",
            parser.CurrentLineNumber,
        )

    parser.StartElementHandler = start
    parser.EndElementHandler = lambda _: opened.pop()
    parser.CharacterDataHandler = lambda piece: opened[-1].pieces.append(piece)
    parser.EntityDeclHandler = parser.SkippedEntityHandler = refuse_entity
    if declaration := _DECLARATION.match(text):
        text = "\n" * declaration[0].count("\n") + text[declaration.end() :]
    try:
        parser.Parse(text.encode(errors="surrogatepass"), True)
    except expat.ExpatError as error:
        raise ParseError(
            f"not well-formed XML: {expat.ErrorString(error.code)}", error.lineno, error.offset + 1
        ) from None
    return opened[0].children[0]


def to_text(obj: object) -> str:
    """An acyclic finite model with no shared noise, as XMLBIF 0.3."""
    declarations, definitions = [], []
    for name, states, parents, rows, properties in variables_to_write(obj, "xmlbif"):
        declarations += ['<VARIABLE TYPE="nature">', _tagged("NAME", name)]
        declarations += [_tagged("OUTCOME", state) for state in states]
        declarations += [*(_tagged("PROPERTY", text) for text in properties), "</VARIABLE>"]
        definitions += [
            "<DEFINITION>",
            _tagged("FOR", name),
            *(_tagged("GIVEN", parent) for parent in parents),
        ]
        definitions += ["  <TABLE>", *("    " + " ".join(row) for row in rows), "  </TABLE>", "</DEFINITION>"]
    opening = [
        '<?xml version="1.0" encoding="UTF-8"?>',
        '<BIF VERSION="0.3">',
        "<NETWORK>",
        "<NAME>unknown</NAME>",
    ]
    return "\n".join([*opening, *declarations, *definitions, "</NETWORK>", "</BIF>", ""])


def _tagged(tag: str, text: str) -> str:
    if text != text.strip() or not text.isprintable():
        raise ModelError(f"xmlbif cannot hold the name {text!r}; scm and json can")
    return f"  <{tag}>{escape(text, quote=False)}</{tag}>"
