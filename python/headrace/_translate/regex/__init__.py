"""Compiles a regular expression to the table that `row::matches` walks.

The syntax and its meaning are those of Rust's regex crate, which Polars uses. Polars says whether a
pattern is valid and what each Unicode class holds, so the rest assumes a valid pattern.
"""

from __future__ import annotations

import functools

from headrace._translate.regex.automaton import build_automaton
from headrace._translate.regex.limits import MAX_PATTERN_LENGTH, Budget
from headrace._translate.regex.oracle import is_valid
from headrace._translate.regex.parser import parse
from headrace._translate.regex.table import encode_table
from headrace._translate.step import Refusal


def compile_pattern(pattern: str) -> bytes | None:
    """Gives None if Polars rejects the pattern."""
    if len(pattern) > MAX_PATTERN_LENGTH:
        raise Refusal(f"a regular expression has more than {MAX_PATTERN_LENGTH} characters")
    # Not cached, because it depends on POLARS_REGEX_SIZE_LIMIT.
    if not is_valid(pattern):
        return None
    outcome = _table_or_reason(pattern)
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
