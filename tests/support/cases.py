"""Tests an expression on every combination of its operands' edge values.

Each kernel costs a compiler run, so many cases share one query, each with columns of its own.
Rows on which Polars fails are taken out, and fed to the same query one at a time.
"""

import itertools
from dataclasses import dataclass

import polars as pl
import pytest

from support.data import edge_values, label
from support.differential import assert_same_frame, differing_rows, shown
from support.engines import FULL, make_engine

CASES_IN_A_QUERY = 80
# Fewer, since their query is translated again for each failing row.
FAILING_CASES_IN_A_QUERY = 16
FAILING_ROWS_TRIED = 8 if FULL else 3
_ERRORS = (pl.exceptions.PolarsError, pl.exceptions.PanicException)


class Case:
    """`build` takes an expression for each operand, which is a type or a Series of values."""

    def __init__(self, build, *operands, name=None, approximate=False):
        self.approximate = approximate
        self.build = build
        self.operands = operands
        types = [label(x.dtype if isinstance(x, pl.Series) else x) for x in operands]
        self.name = f"{name or self.expression('')} on {', '.join(types)}"

    def expression(self, prefix):
        return self.build(*(pl.col(f"{prefix}{name}") for name in "abc"[: len(self.operands)]))

    def rows(self):
        values = [x if isinstance(x, pl.Series) else edge_values(x) for x in self.operands]
        picks = zip(*itertools.product(*(range(len(x)) for x in values)), strict=True)
        return pl.DataFrame(
            {
                name: x.gather(list(rows))
                for name, x, rows in zip("abc", values, picks, strict=False)
            }
        )


@dataclass
class _Sorted:
    case: Case
    passing: pl.DataFrame
    failing: list  # Of one-row frames, each with the type of Polars' error.


def assert_cases(cases):
    accepted = [_sort_rows(case) for case in cases if _polars_accepts(case)]
    accepted = [x for x in accepted if _polars_keeps_its_schema(x)]
    assert accepted, "Polars rejects every case"
    batches = _batches([x for x in accepted if not x.failing], CASES_IN_A_QUERY)
    batches += _batches([x for x in accepted if x.failing], FAILING_CASES_IN_A_QUERY)
    faults = [fault for batch in batches for fault in _wrong_values(batch) + _wrong_errors(batch)]
    assert not faults, "\n".join(faults)


def _batches(cases, size):
    return [cases[start : start + size] for start in range(0, len(cases), size)]


def _error_in_polars(case, rows):
    # Polars takes other paths for a single row or for nulls alone, so rows come twice.
    try:
        pl.concat([rows, rows]).lazy().select(case.expression("")).collect(engine="in-memory")
    except _ERRORS as error:
        return type(error)
    return None


def _polars_accepts(case):
    """Where Polars rejects the types themselves, so must we."""
    rows = case.rows()
    error = _error_in_polars(case, rows.head(1))
    if error is None or not all(
        _error_in_polars(case, row) for row in rows.drop_nulls().iter_slices(1)
    ):
        return True
    with pytest.raises(error):
        query = pl.concat([rows.head(1)] * 2).lazy().select(case.expression(""))
        query.collect(engine=make_engine(fallback_mode="silent"))
    return False


def _polars_keeps_its_schema(x):
    """For a few mixes of types, Polars' result is not of the type in its plan. Those fall back."""
    query = x.passing.lazy().select(x.case.expression(""))
    if query.collect_schema() == query.collect(engine="in-memory").schema:
        return True
    assert_same_frame(query.collect(engine=make_engine(fallback_mode="silent")), query.collect())
    return False


def _sort_rows(case):
    rows = case.rows()
    if _error_in_polars(case, rows) is None:
        return _Sorted(case, rows, [])
    errors = [_error_in_polars(case, row) for row in rows.iter_slices(1)]
    failing = [
        (rows.slice(index, 1), error)
        for index, error in enumerate(errors)
        if error not in (None, pl.exceptions.PanicException)
    ]
    return _Sorted(case, rows.filter([error is None for error in errors]), failing)


def _query(batch, frames):
    """Lays the frames side by side, and pads each with at least one null."""
    height = max(frame.height for frame in frames) + 1
    columns = {
        f"{index}{column.name}": column.extend_constant(None, height - len(column)).rechunk()
        for index, frame in enumerate(frames)
        for column in frame
    }
    expressions = [x.case.expression(index).alias(str(index)) for index, x in enumerate(batch)]
    return pl.DataFrame(columns).lazy().select(expressions)


def _wrong_values(batch):
    query = _query(batch, [x.passing for x in batch])
    expected = query.collect(engine="in-memory")
    actual = query.collect(engine=make_engine())
    assert actual.schema == expected.schema
    assert actual.height == expected.height
    faults = []
    for x, ours, theirs in zip(batch, actual, expected, strict=True):
        for row in differing_rows(ours, theirs, x.case.approximate)[:2]:
            inputs = [shown(column, row) for column in x.passing if row < len(column)]
            faults.append(
                f"{x.case.name}: {inputs} gave {shown(ours, row)}, not {shown(theirs, row)}"
            )
    return faults


def _wrong_errors(batch):
    engine = make_engine()
    faults = []
    for x in batch:
        for row, expected in x.failing[:: 1 + len(x.failing) // FAILING_ROWS_TRIED]:
            query = _query(batch, [row if other is x else other.passing.clear() for other in batch])
            try:
                query.collect(engine=engine)
                actual = None
            except pl.exceptions.PolarsError as error:
                actual = type(error)
            if actual is not expected:
                inputs = [shown(column, 0) for column in row]
                faults.append(f"{x.case.name}: {inputs} raised {actual}, not {expected}")
    return faults
