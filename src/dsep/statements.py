"""Independence statements, and how names are written for people to read."""

from __future__ import annotations

from collections.abc import Collection, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

Node = Hashable
Nodes = Hashable | Iterable[Hashable]


def label(node: object) -> str:
    r"""A name as text, with anything that a terminal would act on spelled out.

    >>> label("a\x1b[2J")
    'a\\x1b[2J'
    """
    text = str(node)
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() else repr(char)[1:-1] for char in text)


def in_order(nodes: Iterable[Node]) -> list[Node]:
    """A sequence as it stands; a set sorted by name, so that no output depends on the hash seed."""
    if isinstance(nodes, set | frozenset):
        return sorted(nodes, key=lambda node: (str(node), type(node).__name__))
    return list(nodes)


def joined(texts: Sequence[str], most: int | None = None, total: int | None = None) -> str:
    """Texts joined by commas. Any past ``most``, of ``total`` in all, are counted instead."""
    shown = ", ".join(map(label, texts[:most]))
    rest = (len(texts) if total is None else total) - len(texts[:most])
    return f"{shown} and {rest:,} more" if rest else shown


def listing(nodes: Iterable[Node], most: int | None = None) -> str:
    """Names joined by commas, with quotes round any that holds one.

    >>> listing({"c", "a", "b, or not"}, most=2)
    'a, "b, or not" and 1 more'
    """
    names = in_order(nodes)
    shown = [f'"{name}"' if isinstance(name, str) and "," in name else str(name) for name in names[:most]]
    return joined(shown, total=len(names))


def braced(nodes: Iterable[Node], most: int | None = None) -> str:
    """Names written as a set."""
    return "{" + listing(nodes, most) + "}"


def condition_text(given: Collection[Node], most: int | None = None) -> str:
    """What is observed, as the end of a sentence."""
    return f"given {listing(given, most)}" if given else "with nothing observed"


def counted(count: int, noun: str, plural: str | None = None) -> str:
    """A count with its noun: "1 path", "2 paths"."""
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


@dataclass(frozen=True, slots=True)
class Statement:
    """The claim that ``x`` is independent of ``y`` given ``given``. It unpacks to those three."""

    x: frozenset[Node]
    y: frozenset[Node]
    given: frozenset[Node] = frozenset()

    def __iter__(self) -> Iterator[frozenset[Node]]:
        return iter((self.x, self.y, self.given))

    def __str__(self) -> str:
        claim = f"{listing(self.x)} _||_ {listing(self.y)}"
        return f"{claim} | {listing(self.given)}" if self.given else claim

    def __repr__(self) -> str:
        return f"<{self}>"

    def to_dict(self) -> dict[str, Any]:
        return {"x": in_order(self.x), "y": in_order(self.y), "given": in_order(self.given)}
