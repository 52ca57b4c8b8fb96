import json

import polars as pl
import pytest

from headrace._bench.operators.data import CASES, KEYS, make_work
from headrace._bench.operators.run import fingerprint
from headrace._cli import main
from support.engines import DEVICE


def test_every_case_is_timed_and_checked(tmp_path, capsys):
    arguments = ["--rows", 2000, "--runs", 1, "--keys", "string", "--device", DEVICE]
    assert main(["bench", "operators", *map(str, arguments), "--json", str(tmp_path / "out")]) == 0
    assert capsys.readouterr().out.count(" ok\n") == 4
    cases = json.loads((tmp_path / "out").read_text())["cases"]
    assert [case["copy_bytes"] for case in cases] == [48_000, 48_000, 52_800, 48_000]


@pytest.mark.parametrize("keys", KEYS)
def test_the_data_has_the_promised_shape(keys):
    results = [work.query().collect() for work in make_work(20_000, keys, CASES)]
    few, many, joined, _, partly_joined = results
    assert 17_000 < partly_joined.height < 19_500
    assert (few.height, many.height, joined.height) == (100, 2000, 20_000)
    assert (many["len"].max() > 1000) == (keys == "skewed")


def test_a_fingerprint_sees_what_matters():
    rows = pl.DataFrame({"key": [1, 2, 2], "value": [4, 5, 6]})
    assert fingerprint(rows.reverse(), "join") == fingerprint(rows, "join")
    assert fingerprint(rows[[0, 2, 1]], "sort") == fingerprint(rows, "sort")
    assert fingerprint(rows.reverse(), "sort") != fingerprint(rows, "sort")
    mismatched = rows.with_columns(pl.col("value").reverse())
    assert fingerprint(mismatched, "join") != fingerprint(rows, "join")
