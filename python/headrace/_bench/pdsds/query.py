"""One PDS-DS query, and the comparison of its results."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from unittest import mock

import polars as pl

from headrace._bench.check import FLOAT_SUMS, find_difference
from headrace._bench.database import Database
from headrace._bench.pdsds.data import TABLES
from headrace._bench.pdsds.wheel import QueryResult, load


@dataclass(frozen=True)
class PdsdsQuery:
    name: str
    wheel: Path | None = None

    @property
    def tables(self) -> list[str]:
        return list(TABLES)

    def build(self, db: Database) -> pl.LazyFrame:
        return self._described(db).frame

    def sql(self, db: Database) -> str:
        wheel = load(self.wheel)
        return str(wheel.queries[self.name].duckdb_impl(wheel.config(db)))

    def find_fault(self, db: Database, result: pl.DataFrame, answer: pl.DataFrame) -> str | None:
        """Allows tied rows in any order, and any choice among those that tie at the limit."""
        difference = find_difference(result, answer)
        if difference is None or result.schema != answer.schema or result.height != answer.height:
            return difference
        query = self._described(db)
        order = [name for name, _ in query.sort_by or () if name in answer.columns]
        if not order:
            return difference
        # Rounding may split a tie of floats, and then the later keys rank the rows otherwise.
        floats = [i for i, name in enumerate(order) if answer.schema[name].is_float()]
        sure = order[: floats[0] + 1] if floats else order
        if difference := find_difference(result.select(sure), answer.select(sure)):
            return difference
        difference = find_difference(result.select(order), answer.select(order))
        if difference and not _is_sorted(result, query):
            return difference
        difference = find_difference(_in_fixed_order(result), _in_fixed_order(answer))
        if difference is None or result.height != query.limit:
            return difference
        # The rows rank as the answer's do, so they are right if they are real.
        return None if _are_among(result, self._all_rows(db)) else difference

    def _described(self, db: Database) -> QueryResult:
        wheel = load(self.wheel)
        described: QueryResult = wheel.queries[self.name].polars_impl(wheel.config(db))
        return described

    def _all_rows(self, db: Database) -> pl.LazyFrame:
        """The query is another's code, so its last `limit` is disarmed while it is built."""
        with mock.patch.object(pl.LazyFrame, "limit", autospec=True) as limit:
            limit.side_effect = pl.LazyFrame.head
            self.build(db)
            last = 2 * limit.call_count
            limit.side_effect = lambda rows, n: rows if limit.call_count == last else rows.head(n)
            return self.build(db)


def _is_sorted(rows: pl.DataFrame, query: QueryResult) -> bool:
    keys = {name: descends for name, descends in query.sort_by or () if name in rows.columns}
    ranks = rows.select(*keys)
    return ranks.equals(ranks.sort(*keys, descending=[*keys.values()], nulls_last=query.nulls_last))


def _in_fixed_order(rows: pl.DataFrame) -> pl.DataFrame:
    """Floats come last, since they may differ a little."""
    return rows.sort(sorted(rows.columns, key=lambda name: rows.schema[name].is_float()))


def _are_among(chosen: pl.DataFrame, real: pl.LazyFrame) -> bool:
    """Each real row may stand for only one that was chosen."""
    exact = [name for name, dtype in chosen.schema.items() if not dtype.is_float()]
    if exact:
        real = real.join(chosen.lazy(), on=exact, how="semi", nulls_equal=True)
    left = real.collect(engine="streaming")
    for row in chosen.iter_slices(1):
        alike = left.select(pl.all_horizontal(map(_is_like, row))).to_series().arg_true()
        if alike.is_empty():
            return False
        left = left.filter(pl.int_range(pl.len()) != alike[0])
    return True


def _is_like(cell: pl.Series) -> pl.Expr:
    column, value = pl.col(cell.name), pl.lit(cell).first()
    if not cell.dtype.is_float():
        return column.eq_missing(value)
    is_near = column.is_close(value, rel_tol=FLOAT_SUMS.relative)
    return column.eq_missing(value) | is_near.fill_null(False)
