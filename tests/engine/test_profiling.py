"""The report's operators, `explain` and `trace`."""

import json
import re
from collections import defaultdict
from itertools import pairwise

import polars as pl
import pytest
from polars.exceptions import InvalidOperationError

from headrace import _trace
from support import engines

ODD_NAME = 'a "b"\\\n\x1b[0m é'


def read_trace(path):
    """Each process's spans by its name, and the number that were dropped."""
    trace = json.loads(path.read_text())
    events = trace["traceEvents"]
    titles = {e["pid"]: e["args"]["name"] for e in events if e["name"] == "process_name"}
    spans = defaultdict(list)
    for event in events:
        if event["ph"] == "X":
            spans[titles[event["pid"]]].append(event)
    return spans, trace["otherData"]["dropped_spans"]


def names_of(spans):
    return {span["name"] for span in spans}


def test_operators_report_their_bytes_and_where_their_time_went(make_engine, totals):
    engine = make_engine(cache_size=0)
    totals.collect(engine=engine)
    scan, groups, sort = (op for op in engine.last_report.operators if op.name != "program")
    assert (scan.bytes_in, scan.bytes_out, groups.bytes_in) == (0, 12_000 * 16, 12_000 * 16)
    assert groups.bytes_out == sort.bytes_in == 13 * 16
    for operator in (scan, groups, sort):
        assert 0 < operator.device_seconds <= operator.seconds - operator.waiting_seconds + 1e-9
    # The sort has nothing to do until the groups are complete.
    assert sort.waiting_seconds > 0


def test_explain_shows_the_fused_stages_that_run(make_engine, sales, sales_files):
    query = (
        sales.filter(pl.col("amount") > 300)
        .group_by("customer")
        .agg((pl.col("amount") * 2).sum())
        .sort("customer", descending=True)
    )
    engine = make_engine()
    text = engine.explain(query)
    assert engine.last_report is None
    assert engine._opened is None
    assert f"read {sales_files[0]} and 2 more" in text
    assert "prune by amount" in text
    assert re.search(
        r"1 aggregation\s+from 0\s+filter less\(\?, amount\)\s+compute \$1 = multiply\(amount, \?\)"
        r"\s+group by customer\s+aggregate \$2 = sum\(\$1\)\s+kernels \*_[0-9a-f]{6}\n",
        text,
    )
    assert "by customer descending" in text
    assert text.endswith("No fallbacks.")
    query.collect(engine=engine)
    ran = [operator.name for operator in engine.last_report.operators]
    assert re.findall(r"^  \d+ (\w+)$", text, re.MULTILINE) == ran


def test_explain_names_fallbacks_and_does_not_raise_them(make_engine, totals, sales):
    engine = make_engine()
    partly = engine.explain(totals.with_columns(pl.col("amount").rank("random", seed=0)))
    assert re.search(r"aggregation.*Polars runs the rest.*HStack: .*random", partly, re.DOTALL)
    unpaid = sales.select(pl.col("amount").rank("random", seed=0))
    assert engine.explain(unpaid).startswith("Polars runs all")
    with pytest.raises(TypeError, match="LazyFrame"):
        engine.explain(pl.DataFrame())


def test_explain_follows_names_through_every_operation_and_escapes_them(make_engine):
    left = pl.LazyFrame({ODD_NAME: [1, 2], "x": [3, 4]})
    right = pl.LazyFrame({"key": [1, 2]})
    wide = pl.concat([pl.concat([left, left]), pl.LazyFrame({"y": [1] * 4})], how="horizontal")
    query = wide.with_row_index().join(right, left_on=ODD_NAME, right_on="key", how="semi")
    text = make_engine().explain(query.group_by("y", maintain_order=True).len().slice(1, 2))
    assert r'semi, on equal(a "b"\\n\x1b[0m é, key)' in text
    assert "group by y" in text
    assert "2 rows from 1" in text


def test_a_trace_shows_planning_operators_reads_and_copies(make_engine, totals, tmp_path):
    engine = make_engine(cache_size=0)
    with engine.trace(tmp_path / "trace.json"):
        totals.collect(engine=engine)
        pl.LazyFrame({ODD_NAME: [1]}).collect(engine=engine)
    totals.collect(engine=engine)
    assert [path.name for path in tmp_path.iterdir()] == ["trace.json"]
    spans, dropped = read_trace(tmp_path / "trace.json")
    assert dropped == 0
    assert {title.split(":")[0] for title in spans} == {"planning", "query 1", "query 2"}
    assert names_of(spans["planning"]) >= {"optimise", "translate"}
    assert names_of(spans["query 1: 0 parquet_scan"]) >= {"operator", "read", "device"}
    assert "copy to device" in names_of(spans["query 2: 0 frame_scan"])
    (scan,) = (span for span in spans["query 2: 0 frame_scan"] if span["name"] == "operator")
    assert f"columns {ODD_NAME}" in scan["args"]["plan"]
    # Python's clock is the engine's.
    assert min(span["ts"] for span in spans["planning"]) < scan["ts"] < 300e6

    rows = defaultdict(list)
    for span in (span for owned in spans.values() for span in owned):
        rows[span["tid"]].append((span["ts"], span["ts"] + span["dur"]))
    for row in rows.values():
        assert all(earlier[1] <= later[0] + 1e-3 for earlier, later in pairwise(sorted(row)))


def test_a_trace_shows_compilation_and_spills_and_outlives_an_error(tmp_path):
    engine = engines.make_engine(force_spill=True)
    rows = pl.LazyFrame({"a": pl.Series([1, 300], dtype=pl.UInt16)})
    query = rows.select((pl.col("a") ^ 5 | 2).cast(pl.Int8))  # No other test has this kernel.
    with pytest.raises(InvalidOperationError), engine.trace(tmp_path / "trace.json"):
        query.collect(engine=engine)
    spans, _ = read_trace(tmp_path / "trace.json")
    assert names_of(spans["query 1: 1 program"]) >= {"operator", "compile", "unspill"}
    assert "spill" in names_of(spans["query 1: result and spills"])


def test_a_trace_is_bounded(make_engine, totals, tmp_path, monkeypatch):
    monkeypatch.setattr(_trace, "MOST_SPANS", 20)
    engine = make_engine()
    with engine.trace(tmp_path / "trace.json"):
        totals.collect(engine=engine)
        totals.collect(engine=engine)
    spans, dropped = read_trace(tmp_path / "trace.json")
    assert sum(map(len, spans.values())) == 20
    assert dropped > 20


def test_a_trace_that_cannot_be_recorded_is_refused_at_once(make_engine, tmp_path):
    engine = make_engine()
    with pytest.raises(FileNotFoundError, match="no folder"), engine.trace(tmp_path / "no" / "t"):
        pytest.fail("the block ran")
    with pytest.raises(IsADirectoryError), engine.trace(tmp_path):
        pytest.fail("the block ran")
    with engine.trace(tmp_path / "outer"):  # noqa: SIM117
        with pytest.raises(RuntimeError, match="already"), engine.trace(tmp_path / "inner"):
            pytest.fail("the block ran")
