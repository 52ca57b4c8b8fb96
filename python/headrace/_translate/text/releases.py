"""Where releases of Polars treat strings differently. The one in use is asked."""

from __future__ import annotations

import functools
import warnings
from typing import Any

import polars as pl


def answer(expression: pl.Expr) -> Any:
    """The first value of an expression of literals, or the error that Polars raises for it."""
    try:
        return pl.LazyFrame().select(expression).collect(engine="in-memory").row(0)[0]
    except pl.exceptions.PolarsError as error:
        return error


@functools.cache
def zfill_counts_bytes() -> bool:
    return bool(answer(pl.lit("é").str.zfill(2)) == "é")


@functools.cache
def title_case_lowers_first() -> bool:
    return bool(answer(pl.lit("İx").str.to_titlecase()).endswith("X"))


@functools.cache
def sigma_misses_ascii_blocks() -> bool:
    return not answer(pl.lit("A" * 16 + "Σ").str.to_lowercase()).endswith("ς")


@functools.cache
def find_counts_bytes() -> bool:
    return bool(answer(pl.lit("éa").str.find("a")) == 2)


@functools.cache
def replace_expands_for_plain_patterns() -> bool:
    """Whether `$0` is the match even if the pattern has no punctuation."""
    return bool(answer(pl.lit("ab").str.replace("ab", "$0")) == "ab")


@functools.cache
def replace_takes_a_pattern_for_each_row() -> bool:
    texts = pl.lit(pl.Series(["a", "b"]))
    return bool(answer(texts.str.replace(texts, "", literal=True)) == "")


@functools.cache
def infers_no_format_as_nulls() -> bool:
    return answer(pl.lit("x").str.to_date(strict=False)) is None


@functools.lru_cache(maxsize=256)
def accepts_format(dtype: Any, pattern: str | None, exact: bool) -> bool:
    with warnings.catch_warnings():  # The query itself has given them.
        warnings.simplefilter("ignore")
        parsed = pl.lit(None, pl.String).str.strptime(dtype, pattern, strict=False, exact=exact)
    return answer(parsed) is None
