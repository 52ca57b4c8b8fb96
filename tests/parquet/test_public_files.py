"""The files of Apache's parquet-testing collection, in the folder that HEADRACE_TEST_DATA names."""

import os
from pathlib import Path

import polars as pl
import pyarrow.parquet as pq
import pytest

from support.differential import assert_same_frame
from support.engines import make_engine
from support.parquet import checked_report

FOLDER = os.environ.get("HEADRACE_TEST_DATA")
pytestmark = pytest.mark.skipif(not FOLDER, reason="HEADRACE_TEST_DATA is not set")
FILES = sorted(Path(FOLDER).rglob("*.parquet")) if FOLDER else []


def codecs_of(metadata):
    groups = map(metadata.row_group, range(metadata.num_row_groups))
    return {group.column(i).compression for group in groups for i in range(group.num_columns)}


def assert_polars_runs(query, expected):
    engine = make_engine(fallback_mode="silent")
    assert query.collect(engine=engine).equals(expected)
    assert engine.last_report.fallbacks


def test_the_folder_has_files():
    assert FILES


@pytest.mark.parametrize("path", FILES, ids=lambda path: path.name)
def test_file(path):
    query = pl.scan_parquet(path)
    try:
        expected = query.collect()
    except pl.exceptions.PolarsError as error:
        with pytest.raises(type(error)):
            query.collect(engine=make_engine())
        return

    flat = [name for name, dtype in expected.schema.items() if not dtype.is_nested()]
    if not flat:
        assert_polars_runs(query, expected)
        return

    metadata = pq.read_metadata(path)
    halves = {column.path for column in metadata.schema if column.logical_type.type == "FLOAT16"}
    flat = [name for name in flat if name not in halves]
    has_our_codecs = codecs_of(metadata).isdisjoint({"BROTLI", "LZO"})
    if has_our_codecs and flat == expected.columns:
        checked_report(query, expected)
        checked_report(query.slice(expected.height // 3, 100), chunk_size=4096)
        return

    assert_polars_runs(query, expected)
    # Polars' answer depends on the query where a footer miscounts its rows.
    rows = sum(metadata.row_group(i).num_rows for i in range(metadata.num_row_groups))
    if has_our_codecs and flat and rows == metadata.num_rows:
        assert_same_frame(query.select(flat).collect(engine=make_engine()), expected.select(flat))
