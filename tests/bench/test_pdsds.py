"""The PDS-DS queries match Polars. HEADRACE_TEST_PDSDS names the cudf-polars wheel."""

import importlib.metadata
import json
import os
import sys
from pathlib import Path

import polars as pl
import pytest

from headrace._bench.database import Database
from headrace._bench.pdsds import wheel
from headrace._bench.pdsds.data import TABLES, PdsdsTables
from headrace._bench.pdsds.query import PdsdsQuery
from headrace._cli import main
from headrace._translate import split
from support.engines import DEVICE, POLARS_2, sample

WHEEL = Path(os.environ.get("HEADRACE_TEST_PDSDS", ""))
SCALE_FACTOR = 0.1 if DEVICE == "host" else 1


@pytest.fixture(scope="module")
def tables(tmp_path_factory):
    if Path() == WHEEL:
        pytest.skip("HEADRACE_TEST_PDSDS does not name the cudf-polars wheel")
    if not POLARS_2:
        pytest.skip("the wheel's queries are written for Polars 2")
    if not list(importlib.metadata.distributions(name="tpcgen-cli")):
        pytest.skip("tpcgen-cli is not installed")
    root = tmp_path_factory.mktemp("data") / f"pdsds-sf{SCALE_FACTOR}"
    made = PdsdsTables(root, SCALE_FACTOR, "snappy", "decimal")
    made.make(TABLES)
    return made


def test_no_query_falls_back(tables):
    queries = {name: PdsdsQuery(name, WHEEL).build(tables.database()) for name in wheel.NAMES}
    fallbacks = {name: split(lf._ldf.visit(), lf).fallbacks for name, lf in queries.items()}
    assert {name: why for name, why in fallbacks.items() if why} == {}
    assert "cudf_polars" not in sys.modules


@pytest.mark.parametrize("name", sample(wheel.NAMES, 8, seed=5))
def test_a_query_matches_polars(tables, engine, name):
    query, db = PdsdsQuery(name, WHEEL), tables.database()
    answer = query.build(db).collect()
    assert query.find_fault(db, query.build(db).collect(engine=engine), answer) is None


def test_the_command(tables, tmp_path, capsys):
    arguments = ["-s", SCALE_FACTOR, "--data", tables._root.parent, "--wheel", WHEEL]
    arguments += ["--queries", 3, "--runs", 1, "--peer-runs", 1, "--device", DEVICE]
    assert main(["bench", "pdsds", *map(str, [*arguments, "--json", tmp_path / "out"])]) == 0
    assert "PDS-DS at scale factor" in capsys.readouterr().out
    (result,) = json.loads((tmp_path / "out").read_text())["results"]
    assert result["headrace"]["check"] == "ok"
    assert min(result[engine]["best_seconds"] for engine in ("polars", "duckdb", "headrace")) > 0


def test_a_missing_wheel_is_named(tmp_path, capsys):
    assert main(["bench", "pdsds", "--data", str(tmp_path), "--wheel", str(tmp_path / "no")]) == 1
    assert f"cannot load the PDS-DS queries from {tmp_path / 'no'}" in capsys.readouterr().err


class BestThree(PdsdsQuery):
    def _described(self, db):
        frame = db.scan("scores").limit(5).sort("rank", maintain_order=True).limit(3)
        return wheel.QueryResult(frame, [("rank", False)], limit=3)


def test_only_ties_may_differ():
    scores = pl.DataFrame(
        {"rank": [1, 1, 2, 2, 3, 2], "name": list("abcdef"), "x": [0.1, None, 0.3, 0.4, 0.5, 0.6]}
    )
    db = Database(lambda _: scores.lazy(), 1)

    def fault(result):
        return BestThree("1").find_fault(db, result, scores.head(3))

    assert fault(scores[[1, 0, 2]]) is None
    assert fault(scores[[0, 1, 3]].with_columns(pl.col("x") + 1e-13)) is None
    for wrong in ([0, 2, 1], [0, 1, 4], [0, 0, 2], [0, 1, 5], [0, 1]):
        assert fault(scores[wrong])
    assert fault(scores[[0, 1, 3]].with_columns(pl.col("x") + 1e-3))


class ByFloatAndName(PdsdsQuery):
    def _described(self, db):
        return wheel.QueryResult(pl.LazyFrame(), [("x", False), ("name", False)])


def test_rounding_may_split_a_tie():
    scores = pl.DataFrame({"x": [0.5, 0.5, 0.7], "name": list("abc")})
    swapped = scores[[1, 0, 2]]
    rounded = swapped.with_columns(x=pl.Series([0.5 - 1e-15, 0.5, 0.7]))
    assert ByFloatAndName("1").find_fault(None, rounded, scores) is None
    assert ByFloatAndName("1").find_fault(None, swapped, scores)
