"""Compares a result with Polars' answer."""

from __future__ import annotations

from collections.abc import Sequence

import polars as pl
from polars.testing import assert_frame_equal

# For floats only, whose sums depend on the order of their terms.
_RELATIVE_TOLERANCE = 1e-9


def find_difference(
    result: pl.DataFrame, answer: pl.DataFrame, sort_by: Sequence[str] = ()
) -> str | None:
    """`sort_by` names unique keys, for a query that promises no order."""
    if result.schema != answer.schema:
        return f"the schema is {result.schema}, not {answer.schema}"
    if sort_by:
        result, answer = result.sort(sort_by), answer.sort(sort_by)
    try:
        assert_frame_equal(result, answer, rel_tol=_RELATIVE_TOLERANCE, abs_tol=0.0)
    except AssertionError as error:
        return str(error)
    return None
