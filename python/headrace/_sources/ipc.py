"""Makes Python sources of a query's IPC scans, which Polars' walker hides.

The scans are cut out of the serialised query, before anything is pushed into them. Polars streams
each as a query of its own.
"""

from __future__ import annotations

import io
import json
from collections.abc import Iterator
from functools import partial
from typing import Any

import polars as pl
from polars.lazyframe.engine_config import _engine_from_name

from headrace._fingerprint import fingerprint
from headrace._translate.step import WALKER_ERRORS


def with_ipc_as_sources(query: pl.LazyFrame) -> pl.LazyFrame | None:
    """None if the query holds a frame or a function, or if a copy of it would differ."""
    written = fingerprint(query)
    if written is None:
        return None
    try:
        text = _to_json(query)
        # JSON has no NaN, and a copy lists the files anew.
        copy = _from_json(json.loads(text))
        if fingerprint(copy) != written or _described(copy) != _described(query):
            return None
        return _from_json(json.loads(text, object_hook=_replace_scan))
    except WALKER_ERRORS:
        return None


def _replace_scan(members: dict[str, Any]) -> Any:
    scan = members.get("Scan")
    if not isinstance(scan, dict) or "Ipc" not in scan.get("scan_type", ()):
        return members
    rows = _from_json(members)
    read = partial(_read, rows.serialize())
    source = pl.LazyFrame._scan_python_function(rows.collect_schema(), read, is_pure=True)
    return json.loads(_to_json(source))


def _read(
    scan: bytes, columns: list[str] | None, predicate: bytes | None, most: int | None, size: int
) -> tuple[Iterator[pl.DataFrame], bool]:
    rows = pl.LazyFrame.deserialize(io.BytesIO(scan))
    places = {name: place for place, name in enumerate(rows.collect_schema())}
    if most is not None:
        rows = rows.head(most)
    if predicate is not None:
        rows = rows.filter(pl.Expr.deserialize(predicate))
    if columns:  # By position, since `select` would read some names as patterns.
        rows = rows.select(pl.nth(places[name]) for name in columns)
    engine = _engine_from_name("streaming")
    return iter(
        engine.collect_batches(rows, optimizations=pl.QueryOptFlags(), chunk_size=size)
    ), True


def _to_json(query: pl.LazyFrame) -> bytes:
    text = io.BytesIO()
    query._ldf.serialize_json(text)
    return text.getvalue()


def _from_json(plan: object) -> pl.LazyFrame:
    return pl.LazyFrame.deserialize(io.BytesIO(json.dumps(plan).encode()), format="json")


def _described(query: pl.LazyFrame) -> str:
    return str(query._ldf.describe_plan())
