"""Makes one query of several that share work, so that the work is done once.

Their rows are stacked, with a tag that says whose each is. Polars then finds the common subplans
as it does inside any query. Columns of one type share a place, and unused places hold nulls.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Mapping

import polars as pl

from headrace._translate import Translation
from headrace._translate.node import cache_id
from headrace._translate.step import Visitor

_TAG = "tag"
# A query that may keep many rows stays apart if another is this many times as wide.
_MOST_PADDING = 4

Queries = Mapping[int, tuple[pl.LazyFrame, Translation]]


class Stack:
    def __init__(self, queries: Queries) -> None:
        self.members = list(queries)
        self._schemas = {number: whole.schema for number, (_, whole) in queries.items()}
        self._places: dict[tuple[pl.DataType, int], str] = {}
        self._used = {number: self._place(schema) for number, schema in self._schemas.items()}
        self.query = pl.concat(self._padded(number, lf) for number, (lf, _) in queries.items())

    def results(self, rows: pl.DataFrame) -> dict[int, pl.DataFrame]:
        tags = rows[_TAG]
        frames = {}
        for number, schema in self._schemas.items():
            is_own = tags == number
            first, count = is_own.arg_max() or 0, int(is_own.sum())
            is_one_run = is_own.slice(first, count).all()
            frame = rows.select(self._used[number])
            frames[number] = frame.slice(first, count) if is_one_run else frame.filter(is_own)
            frames[number].columns = schema.names()
        return frames

    def _place(self, schema: pl.Schema) -> list[str]:
        seen: Counter[pl.DataType] = Counter()
        names = []
        for dtype in schema.dtypes():
            seen[dtype] += 1
            names.append(self._places.setdefault((dtype, seen[dtype]), str(len(self._places))))
        return names

    def _padded(self, number: int, lf: pl.LazyFrame) -> pl.LazyFrame:
        own = {name: pl.nth(index) for index, name in enumerate(self._used[number])}
        nulls = {name: pl.lit(None, dtype) for (dtype, _), name in self._places.items()}
        return lf.select(**(nulls | own), **{_TAG: pl.lit(number, pl.UInt32)})


def stack_of_sharers(queries: Queries, optimise: Callable[[pl.LazyFrame], Visitor]) -> Stack | None:
    widest = max((len(whole.schema) for _, whole in queries.values()), default=0)
    fitting = {
        number: (lf, whole)
        for number, (lf, whole) in queries.items()
        if whole.schema and (_aggregates(whole) or len(whole.schema) * _MOST_PADDING >= widest)
    }
    if len(fitting) < 2:
        return None
    stack = Stack(fitting)
    visitor = optimise(stack.query)
    roots = visitor.get_inputs()
    if len(roots) != len(fitting):
        return None
    caches = {number: _caches(visitor, root) for number, root in zip(fitting, roots, strict=True)}
    readers = Counter(cache for own in caches.values() for cache in own)
    sharers = {n: fitting[n] for n, own in caches.items() if any(readers[c] > 1 for c in own)}
    if len(sharers) == len(fitting):
        return stack
    return Stack(sharers) if sharers else None


def _aggregates(whole: Translation) -> bool:
    return any("aggregation" in node["operation"] for node in whole.plan["nodes"])


def _caches(visitor: Visitor, root: int) -> set[int]:
    found: set[int] = set()
    pending = [root]
    while pending:
        visitor.set_node(pending.pop())
        cache = cache_id(visitor)
        if cache not in found:
            pending += visitor.get_inputs()
        if cache is not None:
            found.add(cache)
    return found
