"""A parsed pattern."""

from __future__ import annotations

import enum
from collections.abc import Iterator
from dataclasses import dataclass

from headrace._translate.regex.characters import Characters


class Side(enum.IntFlag):
    """What an assertion can see on one side of a position."""

    EDGE = enum.auto()  # The text starts or ends here.
    LINE_FEED = enum.auto()
    CARRIAGE_RETURN = enum.auto()
    ASCII_WORD = enum.auto()
    WORD = enum.auto()


@dataclass(frozen=True)
class Assertion:
    """Asks whether each side is one of `sought`, and holds if the answers are `allowed`."""

    sought: Side
    allowed: frozenset[tuple[bool, bool]]
    keeps_crlf_whole: bool = False

    def holds(self, before: int, after: int) -> bool:
        if self.keeps_crlf_whole and before & Side.CARRIAGE_RETURN and after & Side.LINE_FEED:
            return False
        sought = self.sought.value
        return (bool(before & sought), bool(after & sought)) in self.allowed


@dataclass(frozen=True)
class OneOf:
    characters: Characters


@dataclass(frozen=True)
class Repetition:
    body: Node
    least: int
    most: int | None
    is_greedy: bool


@dataclass(frozen=True)
class Group:
    alternatives: list[list[Node]]  # The most preferred first.
    capture: int | None = None  # Its number. The whole pattern is 0.
    name: str = ""


Node = Assertion | OneOf | Repetition | Group


def groups_in(node: Node) -> Iterator[Group]:
    """In the order of their opening brackets."""
    pending = [node]
    while pending:
        node = pending.pop()
        if isinstance(node, Repetition):
            pending.append(node.body)
        elif isinstance(node, Group):
            yield node
            pending += reversed([inner for nodes in node.alternatives for inner in nodes])


SOUGHT_BEFORE = frozenset({(True, False), (True, True)})
SOUGHT_AFTER = frozenset({(False, True), (True, True)})
WORD_ASSERTIONS = {
    "b": frozenset({(False, True), (True, False)}),
    "B": frozenset({(False, False), (True, True)}),
    "start": frozenset({(False, True)}),
    "end": frozenset({(True, False)}),
    "start-half": frozenset({(False, False), (False, True)}),
    "end-half": frozenset({(False, False), (True, False)}),
}
