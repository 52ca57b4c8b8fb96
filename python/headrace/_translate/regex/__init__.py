"""Compiles a regular expression to a table that kernels walk.

The syntax and its meaning are those of Rust's regex crate, which Polars uses. Polars says whether a
pattern is valid and what each Unicode class holds, so the rest assumes a valid pattern.
"""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import TypeVar

from headrace._translate.regex.automaton import build_automaton
from headrace._translate.regex.limits import MAX_PATTERN_LENGTH, Budget
from headrace._translate.regex.oracle import is_valid
from headrace._translate.regex.parser import parse
from headrace._translate.regex.search import Search, build_search
from headrace._translate.regex.table import encode_table
from headrace._translate.step import Refusal

T = TypeVar("T")


def compile_pattern(pattern: str) -> bytes | None:
    """For `row::matches`. Gives None if Polars rejects the pattern."""
    return _compiled(pattern, _table_or_reason)


def compile_search(pattern: str) -> Search | None:
    """For `row::RegexMatcher`. Gives None if Polars rejects the pattern."""
    return _compiled(pattern, _search_or_reason)


def _compiled(pattern: str, result_or_reason: Callable[[str], T | str]) -> T | None:
    if len(pattern) > MAX_PATTERN_LENGTH:
        raise Refusal(f"a regular expression has more than {MAX_PATTERN_LENGTH} characters")
    # Not cached, because it depends on POLARS_REGEX_SIZE_LIMIT.
    if not is_valid(pattern):
        return None
    outcome = result_or_reason(pattern)
    if isinstance(outcome, str):
        raise Refusal(outcome)
    return outcome


@functools.lru_cache(maxsize=128)
def _table_or_reason(pattern: str) -> bytes | str:
    budget = Budget()
    try:
        return encode_table(build_automaton(parse(pattern, budget), budget))
    except Refusal as refusal:
        return str(refusal)


@functools.lru_cache(maxsize=128)
def _search_or_reason(pattern: str) -> Search | str:
    budget = Budget()
    try:
        return build_search(parse(pattern, budget), budget)
    except Refusal as refusal:
        return str(refusal)
