"""The runner, and a fixed sample of Polars' tests if HEADRACE_TEST_POLARS names a checkout."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from support.engines import DEVICE, FULL

STAND_IN = """
import os
import socket

import polars as pl

rows = pl.LazyFrame({"a": [1, 2]})

def is_headrace(request):
    return request.config.getoption("--headrace-device") is not None

def test_only_loopback():
    assert [name for _, name in socket.if_nameindex()] == ["lo"]

def test_fails_anywhere():
    assert rows.collect().is_empty()

def test_dies(request):
    rows.collect()
    if is_headrace(request):
        os._exit(9)

def test_supported():
    assert rows.head(1).collect(engine="streaming").item() == 1

def test_hidden():
    assert rows.map_batches(lambda frame: frame).collect().height == 2

def test_sinks(tmp_path):
    rows.map_batches(lambda frame: frame).sink_parquet(tmp_path / "rows")

def test_of_a_cloud():
    assert "s3://bucket"
"""


def run_suite(checkout, state, *arguments):
    paths = [str(Path(__file__).parents[1]), *sys.path]
    command = [sys.executable, "-m", "polars_suite", checkout, *arguments, "--state", state]
    done = subprocess.run(
        [*map(str, command), "--device", str(DEVICE), "--jobs", "1"],
        env=os.environ | {"PYTHONPATH": os.pathsep.join(paths)},
        capture_output=True,
        text=True,
    )
    if "need a network namespace" in done.stderr:
        pytest.skip(done.stderr.strip())
    assert done.stdout, done.stderr
    return done.returncode, re.sub(" +", " ", done.stdout)


def test_outcomes_are_counted(tmp_path):
    unit = tmp_path / "py-polars" / "tests" / "unit"
    (unit / "cloud").mkdir(parents=True)
    (unit / "cloud" / "test_left_out.py").write_text("def test_it(): pass")
    (unit / "test_rows.py").write_text(STAND_IN)
    (tmp_path / "py-polars" / "pytest.ini").touch()
    status, summary = run_suite(tmp_path, tmp_path / "state")
    assert status == 1
    for line in [
        "5 of 6 tests pass on Polars alone.",
        "pass 80.00% 4 of 5",
        "pass with no fallback 40.00% 2 of 5",
        "that collect a LazyFrame 33.33% 1 of 3",
        "that Polars hides 50.00% 1 of 2",
        "... in tests/unit/io and sinks 0.00% 0 of 1",
        "[test_rows.py::test_hidden]",
        "1 failures\ntests/unit/test_rows.py::test_dies: its process ended with status 9",
    ]:
        assert line in summary


@pytest.mark.timeout(900)
def test_a_sample_of_polars_tests_passes(tmp_path):
    checkout = os.environ.get("HEADRACE_TEST_POLARS")
    if not checkout:
        pytest.skip("HEADRACE_TEST_POLARS does not name a checkout of Polars")
    paths = ["operations/aggregation", "operations/test_join", "operations/test_window", "sql/"]
    sample = ["--sample", 4 if FULL else 16, "--cases", 1]
    status, summary = run_suite(checkout, tmp_path, *paths, *sample)
    assert status == 0, summary
    assert float(re.search(r"that Polars hides ([\d.]+)%", summary)[1]) >= 70, summary
