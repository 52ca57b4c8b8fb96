"""Questions to Polars' own regex engine, whose version of Unicode need not be Python's."""

from __future__ import annotations

import functools
from typing import Any

import polars as pl

from headrace._translate.regex.characters import END, Characters, ranges, span, union
from headrace._translate.regex.limits import Budget

_CLASS_STEPS = 25_000
_FOLD_STEPS = 1500
_SURROGATES = range(0xD800, 0xE000)
_PLANE = 0x10000


def is_valid(pattern: str) -> bool:
    return _evaluate(pl.lit("").str.contains(pattern, strict=False)) is not None


def unicode_class(syntax: str, budget: Budget) -> Characters:
    """The characters that `syntax`, a pattern for one character, matches."""
    budget.spend_once(syntax, _CLASS_STEPS)
    return _unicode_class(syntax)


def with_other_cases(characters: Characters, budget: Budget) -> Characters:
    budget.spend_once(characters, _FOLD_STEPS + 8 * len(characters))
    return _with_other_cases(characters)


@functools.lru_cache(maxsize=256)
def _unicode_class(syntax: str) -> Characters:
    return union(span(run[0], run[-1]) for run in _find_all(f"(?:{syntax})+", _every_character()))


@functools.lru_cache(maxsize=1024)
def _with_other_cases(characters: Characters) -> Characters:
    members = ""
    for start, stop in ranges(characters):
        first = _SURROGATES.stop if start in _SURROGATES else start
        last = _SURROGATES.start - 1 if stop - 1 in _SURROGATES else stop - 1
        if first <= last:
            members += rf"\U{first:08x}-\U{last:08x}"
    if not members:
        return characters
    found = "".join(_find_all(f"(?i)[{members}]+", _cased_characters()))
    return union((characters, *map(span, found, found)))


@functools.cache
def _every_character() -> pl.Series:
    """One string, in ascending order. It is laid out as UTF-32, a byte position at a time."""
    units = bytearray(4 * END)
    units[0::4] = bytes(range(256)) * (END // 256)
    units[1::4] = b"".join(bytes([byte]) * 256 for byte in range(256)) * (END // _PLANE)
    units[2::4] = b"".join(bytes([plane]) * _PLANE for plane in range(END // _PLANE))
    del units[4 * _SURROGATES.start : 4 * _SURROGATES.stop]
    return pl.Series([units.decode("utf-32-le")])


@functools.cache
def _cased_characters() -> pl.Series:
    """The few thousand characters that can have another case."""
    return pl.Series(["".join(_find_all(r"\p{Changes_When_Casemapped}+", _every_character()))])


def _find_all(pattern: str, text: pl.Series) -> list[str]:
    return list(_evaluate(pl.lit(text).str.extract_all(pattern)))


def _evaluate(expression: pl.Expr) -> Any:
    return pl.LazyFrame().select(expression).collect(engine="in-memory").row(0)[0]
