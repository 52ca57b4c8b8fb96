"""Recovers the nanoseconds that Polars' walker drops from Time and Datetime literals.

The plan's text shows every literal in full. A literal's last three digits are known when all the
times there that agree with it to the microsecond also agree with each other. Users' text that looks
like a time can only add to those, and so cause a refusal but never a wrong value.
"""

from __future__ import annotations

import datetime as dt
import re
from collections import defaultdict
from typing import TypeVar

from headrace._translate.step import Refusal

T = TypeVar("T")

_MOMENT = r"((?:\d{4}-\d\d-\d\d )?\d\d:\d\d:\d\d)(?:\.(\d+))?"
_BOUNDS = rf"is_between\(\[{_MOMENT}(?: [\w+-]+)?, {_MOMENT}"


class Nanoseconds:
    def __init__(self, plan_text: str) -> None:
        self._single: dict[str, set[int]] = defaultdict(set)
        self._bounds: dict[tuple[str, str], set[tuple[int, int]]] = defaultdict(set)
        for match in re.findall(_MOMENT, plan_text):
            shown, hidden = _parts(*match)
            self._single[shown].add(hidden)
        for match in re.findall(_BOUNDS, plan_text):
            (low, low_hidden), (high, high_hidden) = _parts(*match[:2]), _parts(*match[2:])
            self._bounds[low, high].add((low_hidden, high_hidden))

    def of(self, moment: dt.datetime | dt.time) -> int:
        return _only(self._single[_text(moment)])

    def of_bounds(self, low: dt.datetime | dt.time, high: dt.datetime | dt.time) -> tuple[int, int]:
        """Polars 2 turns equality with a microsecond into two bounds that look alike."""
        return _only(self._bounds[_text(low), _text(high)])


def _parts(seconds: str, fraction: str) -> tuple[str, int]:
    digits = fraction.ljust(9, "0")
    return f"{seconds}.{digits[:6]}", int(digits[6:9])


def _text(moment: dt.datetime | dt.time) -> str:
    return moment.replace(tzinfo=None).isoformat(timespec="microseconds").replace("T", " ")


def _only(candidates: set[T]) -> T:
    if len(candidates) != 1:
        raise Refusal("Polars does not show the nanoseconds of a literal")
    return next(iter(candidates))
