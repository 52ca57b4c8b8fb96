"""Values that many translators of strings make."""

from __future__ import annotations

from collections.abc import Sequence

import polars as pl

from headrace._translate.registry import Site
from headrace._translate.value import Value, call, literal

STRING = pl.String()
BINARY = pl.Binary()


def string(text: str | None) -> Value:
    return literal(None if text is None else text.encode(), STRING)


def table(data: bytes) -> Value:
    """Data for a row function. It reaches the kernel aligned to a word."""
    return literal(data, BINARY)


def expect_strings(site: Site, *values: Value) -> None:
    site.expect(all(isinstance(value.dtype, pl.String) for value in values), *values)


def concatenated(parts: Sequence[Value], separator: str = "", skips_nulls: bool = False) -> Value:
    return call(
        "concatenate_texts", parts[0].dtype, string(separator), *parts, parameters=(skips_nulls,)
    )
