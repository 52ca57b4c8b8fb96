"""Polars' durations, such as "1mo2d", whose months and days have no fixed length."""

from __future__ import annotations

import re
from dataclasses import dataclass, replace
from typing import Any

from headrace._translate.dtypes import SECONDS_IN_DAY
from headrace._translate.step import Refusal

_SECOND = 10**9
# The field that each unit adds to, and by how much.
_UNITS = {
    "ns": ("nanoseconds", 1),
    "us": ("nanoseconds", 10**3),
    "ms": ("nanoseconds", 10**6),
    "s": ("nanoseconds", _SECOND),
    "m": ("nanoseconds", 60 * _SECOND),
    "h": ("nanoseconds", 3600 * _SECOND),
    "i": ("nanoseconds", 1),
    "d": ("days", 1),
    "w": ("weeks", 1),
    "mo": ("months", 1),
    "q": ("months", 3),
    "y": ("months", 12),
}
_TERM = re.compile(r"([0-9]{1,19})([a-z]+)")


@dataclass(frozen=True)
class Span:
    """In the order of the tuples that Polars' plan shows. No count is negative."""

    months: int = 0
    weeks: int = 0
    days: int = 0
    nanoseconds: int = 0
    counts_indices: bool = False  # Whether it was written as "3i", for an integer column.
    negative: bool = False

    @classmethod
    def parse(cls, text: str) -> Span:
        terms = text[1:] if text.startswith(("+", "-")) else text
        found = _TERM.findall(terms)
        if "".join(map("".join, found)) != terms or any(unit not in _UNITS for _, unit in found):
            raise Refusal(f"{text!r} is not a duration")
        fields: dict[str, Any] = {}
        for number, unit in found:
            field, size = _UNITS[unit]
            fields[field] = fields.get(field, 0) + int(number) * size
        return cls(**fields, counts_indices="i" in terms, negative=text.startswith("-"))

    @property
    def sign(self) -> int:
        return -1 if self.negative else 1

    @property
    def parts(self) -> tuple[int, int, int, int]:
        return self.months, self.weeks, self.days, self.nanoseconds

    def __neg__(self) -> Span:
        return replace(self, negative=not self.negative)

    def length(self, digits: int) -> int:
        """In units of 10 ** -digits seconds. A month counts as 28 days, as in Polars."""
        days = 28 * self.months + 7 * self.weeks + self.days
        length: int = days * SECONDS_IN_DAY * 10**digits + self.nanoseconds // 10 ** (9 - digits)
        if max(length, self.nanoseconds) >= 2**63:
            raise Refusal("a duration does not fit 64 bits")
        return length

    def is_fixed(self, zone: str | None) -> bool:
        """Whether it always has the same length in that zone, which is None for UTC."""
        return not self.months and not (zone and (self.weeks or self.days))
