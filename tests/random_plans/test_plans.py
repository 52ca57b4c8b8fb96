import subprocess
import sys
from pathlib import Path

import polars as pl
import pytest

from random_plans.builder import Builder
from random_plans.verdict import DISPUTED, FAILED, find_fault, judge
from support.engines import FULL

SEEDS = range(1500 if FULL else 150)


@pytest.mark.parametrize("seed", SEEDS)
def test_a_plan_agrees_with_polars(seed):
    verdict = judge(seed)
    assert verdict.kind != FAILED, str(verdict)
    if verdict.kind == DISPUTED:
        pytest.skip(f"Polars contradicts itself on seed {seed}")


def test_a_seed_gives_the_same_plan_in_another_process(tmp_path):
    command = [sys.executable, Path(__file__).with_name("run.py"), "--polars-only", "--seeds", "7"]
    done = subprocess.run(command, capture_output=True, text=True, timeout=60, check=True)
    assert done.stdout.startswith("\n".join(Builder(7, tmp_path).build().lines))


def test_order_counts_only_where_it_is_defined():
    rows = pl.DataFrame({"key": [1, 1, 2], "value": [1.0, 2.0, None]})
    assert find_fault(rows[[1, 0, 2]], rows, {"key"}) is None
    assert find_fault(rows.reverse(), rows, set()) is None
    assert find_fault(rows[[1, 0, 2]], rows, {"key", "value"})
    assert find_fault(rows.reverse(), rows, {"key"})
    assert find_fault(rows[[0, 0, 2]], rows, {"key"})
    assert find_fault(rows.with_columns(pl.col("value").reverse()), rows, set())


def test_errors_are_compared_by_type():
    error = pl.exceptions.ComputeError("one")
    assert find_fault(pl.exceptions.ComputeError("another"), error, set()) is None
    assert find_fault(RuntimeError("one"), error, set())
    assert find_fault(pl.DataFrame(), error, set())
    assert find_fault(error, pl.DataFrame(), set())
