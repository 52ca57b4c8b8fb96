"""Parses a pattern that Polars has accepted. Flags are applied here, so the result has none."""

from __future__ import annotations

import re

from headrace._translate.regex import characters as sets
from headrace._translate.regex.characters import ASCII, ASCII_CLASSES, EVERY, Characters
from headrace._translate.regex.limits import Budget, check_nesting
from headrace._translate.regex.oracle import unicode_class, with_other_cases
from headrace._translate.regex.syntax import (
    SOUGHT_AFTER,
    SOUGHT_BEFORE,
    WORD_ASSERTIONS,
    Assertion,
    Group,
    Node,
    OneOf,
    Repetition,
    Side,
)
from headrace._translate.step import Refusal

# Unicode's White_Space, which is what the flag x ignores.
_SPACE = r"[\t-\r \x85\xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000]"
_SPACES = re.compile(f"{_SPACE}*")
_SPACES_AND_COMMENTS = re.compile(rf"(?:{_SPACE}|#[^\n]*)*")
_GROUP_NAME = re.compile(r"\?P?<([^>]*)>")
_FLAGS = re.compile(r"\?([imsxUuR]*)-?([imsxUuR]*)([:)])")
_ASCII_CLASS = re.compile(rf"\[:(\^?)({'|'.join(ASCII_CLASSES)}):\]")

_COUNTS = {"?": (0, 1), "*": (0, None), "+": (1, None)}
_CONTROLS = {"a": "\a", "f": "\f", "n": "\n", "r": "\r", "t": "\t", "v": "\v"}
_HEX_DIGITS = {"x": 2, "u": 4, "U": 8}
_PERL_CLASSES = {"d": "digit", "s": "space", "w": "word"}
_WORD_ESCAPES = {"b": "b", "B": "B", "<": "start", ">": "end"}
_OPERATORS = {"&&": sets.intersection, "--": sets.difference, "~~": sets.symmetric_difference}
_UNKNOWN = "a regular expression has syntax that is not known"


def parse(pattern: str, budget: Budget) -> Group:
    return _Parser(pattern, budget).group(frozenset("u"), 0, capture=0)


class _Parser:
    def __init__(self, pattern: str, budget: Budget) -> None:
        self._pattern = pattern
        self._budget = budget
        self._at = 0
        self._captures = 0
        self._flags: frozenset[str] = frozenset()

    def group(
        self, flags: frozenset[str], depth: int, capture: int | None = None, name: str = ""
    ) -> Group:
        """Reads through the closing bracket, or to the pattern's end."""
        check_nesting(depth)
        outer, self._flags = self._flags, flags
        alternatives: list[list[Node]] = [[]]
        while self._peek() and (symbol := self._take()) != ")":
            sequence = alternatives[-1]
            if symbol == "|":
                alternatives.append([])
            elif symbol == "(":
                sequence += self._after_bracket(depth)
            elif symbol in "?*+{":
                if not sequence:
                    raise Refusal(_UNKNOWN)
                sequence[-1] = Repetition(sequence[-1], *self._counts(symbol))
            else:
                sequence.append(self._atom(symbol, depth))
        self._flags = outer
        return Group(alternatives, capture, name)

    def _after_bracket(self, depth: int) -> list[Node]:
        """A group, or nothing if the brackets only set flags."""
        if self._peek() != "?":
            name = ""
        elif named := self._match(_GROUP_NAME):
            name = named[1]
        else:
            return self._after_flags(depth)
        self._captures += 1
        return [self.group(self._flags, depth + 1, self._captures, name)]

    def _after_flags(self, depth: int) -> list[Node]:
        change = self._match(_FLAGS)
        if change is None:
            raise Refusal(_UNKNOWN)
        flags = self._flags.union(change[1]).difference(change[2])
        if change[3] == ")":
            self._flags = flags
            return []
        return [self.group(flags, depth + 1)]

    def _counts(self, symbol: str) -> tuple[int, int | None, bool]:
        """The least and the most, and whether more are preferred."""
        counts: tuple[int, int | None]
        if symbol == "{":
            least, comma, most = (part.strip() for part in self._through_brace().partition(","))
            counts = int(least or 0), int(most) if most else None if comma else int(least)
            self._peek()
        else:
            counts = _COUNTS[symbol]
        return *counts, self._skip("?") == ("U" in self._flags)

    def _atom(self, symbol: str, depth: int) -> Node:
        if symbol == "[":
            return OneOf(self._class(depth + 1))
        if symbol == ".":
            line_ends = sets.spans("\n\n\r\r" if "R" in self._flags else "\n\n")
            return OneOf(EVERY if "s" in self._flags else sets.complement(line_ends))
        if symbol in "^$":
            return self._line_anchor(symbol)
        if symbol != "\\":
            return self._literal(symbol)
        symbol = self._take()
        if symbol in "Az":
            return Assertion(Side.EDGE, SOUGHT_BEFORE if symbol == "A" else SOUGHT_AFTER)
        if symbol in _WORD_ESCAPES:
            return self._word_assertion(_WORD_ESCAPES[symbol])
        escaped = self._escape(symbol)
        return self._literal(escaped) if isinstance(escaped, str) else OneOf(escaped)

    def _literal(self, character: str) -> OneOf:
        return OneOf(self._folded(sets.span(character, character)))

    def _line_anchor(self, symbol: str) -> Assertion:
        crlf = {"m", "R"} <= self._flags
        sought = Side.EDGE | Side.LINE_FEED if "m" in self._flags else Side.EDGE
        if crlf:
            sought |= Side.CARRIAGE_RETURN
        return Assertion(sought, SOUGHT_BEFORE if symbol == "^" else SOUGHT_AFTER, crlf)

    def _word_assertion(self, name: str) -> Assertion:
        start = self._at
        if name == "b" and self._skip("{"):
            name = self._through_brace()
            if not name[0].isalpha():  # The braces repeat the assertion.
                name, self._at = "b", start
        if name not in WORD_ASSERTIONS:
            raise Refusal(_UNKNOWN)
        allowed = WORD_ASSERTIONS[name]
        if "u" in self._flags:
            return Assertion(Side.WORD, allowed)
        if (False, False) in allowed:
            # Polars finds such a match, drops it, and can lose a true match in doing so.
            raise Refusal("a regular expression has an ASCII assertion that can split a character")
        return Assertion(Side.ASCII_WORD, allowed)

    def _escape(self, symbol: str) -> str | Characters:
        """The character or the class that a backslash and `symbol` begin."""
        if not symbol.isalnum():
            return symbol
        if symbol in _CONTROLS:
            return _CONTROLS[symbol]
        if symbol in _HEX_DIGITS:
            return chr(int(self._argument(_HEX_DIGITS[symbol]), 16))
        if symbol in "pP":
            flag = "(?i)" if "i" in self._flags else ""
            return unicode_class(rf"{flag}\{symbol}{{{self._argument(1)}}}", self._budget)
        if symbol.lower() not in _PERL_CLASSES:
            raise Refusal(_UNKNOWN)
        if "u" in self._flags:
            members = unicode_class(rf"\{symbol.lower()}", self._budget)
        else:
            members = ASCII_CLASSES[_PERL_CLASSES[symbol.lower()]]
        self._budget.spend(len(members))
        return members if symbol.islower() else sets.complement(members)

    def _class(self, depth: int) -> Characters:
        """Reads through the closing bracket. Operators bind less than unions, and from the left."""
        check_nesting(depth)
        negated = self._peek() == "^" and self._skip("^")
        leading = ""
        while self._peek() == "-":
            leading = self._take()
        if not leading and self._peek() == "]":
            leading = self._take()
        members = self._union(sets.spans(leading * 2), depth)
        while not self._skip("]"):
            operator = _OPERATORS[self._take() + self._take()]
            operand = self._union((), depth)
            self._budget.spend(len(members))
            members = operator(members, operand)
        return sets.complement(members) if negated else members

    def _union(self, leading: Characters, depth: int) -> Characters:
        parts = [leading]
        while self._peek() != "]" and not self._pattern.startswith(tuple(_OPERATORS), self._at):
            if named := self._match(_ASCII_CLASS):
                members = self._folded(ASCII_CLASSES[named[2]])
                parts.append(sets.complement(members) if named[1] else members)
            else:
                parts.append(self._class(depth + 1) if self._skip("[") else self._range())
            self._budget.spend(len(parts[-1]))
        return self._folded(sets.union(parts))

    def _range(self) -> Characters:
        first = self._member()
        if not isinstance(first, str):
            return first
        last: str | Characters = first
        if self._peek() == "-":
            dash = self._at
            self._at += 1
            if "x" in self._flags and self._match(_SPACES) and self._skip("#"):
                # Polars' parser looks ahead into the comment here.
                raise Refusal("a regular expression has a comment inside a range")
            if self._peek() in ("]", "-"):
                self._at = dash
            else:
                last = self._member()
        if not isinstance(last, str):
            raise Refusal(_UNKNOWN)
        return sets.span(first, last)

    def _member(self) -> str | Characters:
        symbol = self._take()
        return self._escape(self._take()) if symbol == "\\" else symbol

    def _folded(self, members: Characters) -> Characters:
        if "i" not in self._flags:
            return members
        if "u" in self._flags:
            return with_other_cases(members, self._budget)
        cases = with_other_cases(sets.intersection(members, ASCII), self._budget)
        return sets.union((members, sets.intersection(cases, ASCII)))

    def _argument(self, length: int) -> str:
        """What follows in braces, or else the next `length` characters."""
        if self._peek() == "{" and self._skip("{"):
            return self._through_brace()
        return "".join(self._peek() and self._take() for _ in range(length))

    def _through_brace(self) -> str:
        text = ""
        while self._peek() != "}":
            text += self._take()
        self._at += 1
        return text

    def _peek(self) -> str:
        """Moves past what the flag x ignores, and gives the next character, if there is one."""
        if "x" in self._flags:
            self._match(_SPACES_AND_COMMENTS)
        return self._pattern[self._at : self._at + 1]

    def _take(self) -> str:
        if self._at == len(self._pattern):
            raise Refusal(_UNKNOWN)
        self._at += 1
        return self._pattern[self._at - 1]

    def _skip(self, symbol: str) -> bool:
        found = self._pattern.startswith(symbol, self._at)
        self._at += found
        return found

    def _match(self, token: re.Pattern[str]) -> re.Match[str] | None:
        found = token.match(self._pattern, self._at)
        if found:
            self._at = found.end()
        return found
