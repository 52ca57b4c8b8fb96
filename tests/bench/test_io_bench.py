import json

import polars as pl

from headrace._bench.io.cases import ParquetToParquet, verdict
from headrace._cli import main
from support.engines import DEVICE


def test_both_cases_are_timed_and_checked(tmp_path):
    (tmp_path / "files").mkdir()
    arguments = ["--gigabytes", 0.001, "--runs", 1, "--peer-runs", 1, "--device", DEVICE]
    arguments += ["--directory", tmp_path / "files", "--json", tmp_path / "out"]
    status = main(["bench", "io", *map(str, arguments), "--traces", str(tmp_path / "traces")])
    text, parquet = json.loads((tmp_path / "out").read_text())["cases"]
    assert (text["check"], parquet["check"], status) == ("ok", "ok", 0)
    assert min(text["bytes"], parquet["bytes"]) >= 10**6
    assert parquet["written_bytes"] > 0 and parquet["polars_written_bytes"] > 0
    assert len(list((tmp_path / "traces").iterdir())) == 4
    assert not list((tmp_path / "files").iterdir())


def test_a_written_file_is_checked_value_by_value(tmp_path):
    def digest(rows):
        rows.write_parquet(tmp_path / "rows")
        return ParquetToParquet([], "zstd").digest(None, tmp_path / "rows")

    rows = pl.DataFrame({"a": [1, 2, 3], "b": ["x", None, "z"]})
    assert verdict(digest(rows), digest(rows)) == "ok"
    for other in (rows.reverse(), rows[:2], rows.fill_null(""), rows.cast({"a": pl.UInt64})):
        assert verdict(digest(other), digest(rows)).startswith("wrong")
