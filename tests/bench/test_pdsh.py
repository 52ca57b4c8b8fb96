import json
import shutil
from decimal import Decimal

import polars as pl
import pyarrow.parquet as pq
import pytest

from headrace import _core
from headrace._bench.check import find_difference
from headrace._cli import main
from support.engines import DEVICE


def bench(data, *arguments):
    common = ["-s", "0.002", "--data", data, "--runs", "1", "--device", DEVICE]
    return main(["bench", "pdsh", *map(str, [*common, *arguments])])


@pytest.fixture(scope="module")
def prepared(tmp_path_factory):
    data = tmp_path_factory.mktemp("pdsh")
    assert bench(data, "--codecs", "snappy", "zstd", "--steps", "generate", "peers") == 0
    return data


@pytest.fixture
def data(prepared, tmp_path, capsys):
    capsys.readouterr()
    return shutil.copytree(prepared, tmp_path / "data [1]")


def stamps(folder):
    return {path: path.stat().st_mtime_ns for path in folder.rglob("*.*") if path.is_file()}


def chunk_bytes(path, names):
    footer = pq.read_metadata(path)
    groups = map(footer.row_group, range(footer.num_row_groups))
    chunks = [group.column(i) for group in groups for i in range(group.num_columns)]
    return sum(chunk.total_compressed_size for chunk in chunks if chunk.path_in_schema in names)


def test_a_whole_run(data, tmp_path, capsys):
    assert bench(data, "--codecs", "snappy", "zstd", "--json", tmp_path / "out.json") == 0
    table, progress = capsys.readouterr()
    assert progress == ""
    assert table.count(" ok\n") == 6
    assert ("not GPU figures" in table) == (DEVICE == "host")

    results = {
        (r["codec"], r["query"]): r
        for r in json.loads((tmp_path / "out.json").read_text())["results"]
    }
    assert len(results) == 6
    for result in results.values():
        ours = result["headrace"]
        assert ours["ratio_to_feed"] == min(ours["seconds"]) / min(ours["feed_seconds"])
        assert ours["best_report"]["fallbacks"] == []
        assert min(ours["peak_device_bytes"], result["polars"]["best_seconds"]) > 0
    (lineitem,) = (data / "sf0.002" / "zstd" / "lineitem").glob("*.parquet")
    needed = {"l_shipdate", "l_discount", "l_quantity", "l_extendedprice"}
    assert results["zstd", "6"]["headrace"]["feed_bytes"] == chunk_bytes(lineitem, needed)


@pytest.mark.parametrize("codec", ["snappy", "zstd"])
def test_the_files_are_as_their_writers_make_them(prepared, codec):
    (path,) = (prepared / "sf0.002" / codec / "sales").glob("*.parquet")
    assert pl.read_parquet_schema(path) == {"customer_id": pl.Int64, "amount": pl.Decimal(15, 2)}
    assert pq.read_metadata(path).row_group(0).column(1).compression == codec.upper()


def test_finished_steps_are_not_repeated(data):
    assert bench(data, "--queries", "6") == 0
    before = stamps(data)
    assert bench(data, "--queries", "6", "--resume") == 0
    assert stamps(data) == before
    assert bench(data, "--queries", "6") == 0
    changed = [path.name for path, stamp in stamps(data).items() if stamp != before[path]]
    assert changed == ["snappy-6-headrace.json"]


@pytest.mark.parametrize("victim", ["*.parquet", "manifest.json"])
def test_a_half_written_table_is_made_again(data, capsys, victim):
    (path,) = (data / "sf0.002" / "snappy" / "lineitem").glob(victim)
    whole = path.read_bytes()
    path.write_bytes(whole[:-5])
    assert bench(data, "--queries", "6", "--steps", "headrace") == 1
    assert "run the generate step" in capsys.readouterr().err
    assert bench(data, "--queries", "6", "--steps", "generate") == 0
    assert path.read_bytes() == whole


def test_times_from_before_a_restart_are_not_used(data, capsys):
    path = data / "sf0.002" / "results" / "snappy-6-polars.json"
    record = json.loads(path.read_text())
    record["conditions"]["boot"] = "an earlier one"
    path.write_text(json.dumps(record))
    assert bench(data, "--queries", "6", "--steps", "headrace") == 1
    assert "run the peers step" in capsys.readouterr().err


def test_a_wrong_result_fails_the_run(data, capsys):
    path = data / "sf0.002" / "results" / "snappy-6.arrow"
    pl.read_ipc(path.read_bytes()).select(pl.all() + Decimal("0.01")).write_ipc(path)
    assert bench(data, "--queries", "6", "customers") == 1
    table = capsys.readouterr().out
    assert (table.count("FAILED"), table.count(" ok\n")) == (1, 1)


@pytest.mark.parametrize(("link_rate", "is_void"), [(1600.0, False), (1700.0, True)])
def test_a_slow_feed_voids_the_ratio(data, capsys, monkeypatch, link_rate, is_void):
    monkeypatch.setattr(_core, "feed", lambda *_: (1000, 1.0))
    monkeypatch.setattr(_core, "link_rate", lambda _: link_rate)
    assert bench(data, "--queries", "6") == 0
    assert ("void" in capsys.readouterr().out) == is_void


def test_only_floats_get_a_tolerance():
    answer = pl.DataFrame({"key": [1, 2**60], "cents": [Decimal(10**15), None], "mean": [1e9, 1.0]})
    assert find_difference(answer.with_columns(pl.col("mean") * (1 + 1e-12)), answer) is None
    assert find_difference(answer.reverse(), answer, ["key"]) is None
    for wrong in (
        answer.reverse(),
        answer.with_columns(pl.col("mean") * (1 + 1e-7)),
        answer.with_columns(key=pl.Series([1, 2**60 + 1])),
        answer.with_columns(cents=pl.Series([Decimal(10**15 + 1), None])),
        answer.cast({"key": pl.UInt64}),
    ):
        assert find_difference(wrong, answer)


@pytest.mark.parametrize(
    "arguments",
    [["-s", "nan"], ["-s", "0"], ["--runs", "0"], ["--queries", "99"], ["--chunk-size", "big"]],
)
def test_bad_arguments(tmp_path, capsys, arguments):
    with pytest.raises(SystemExit, match="2"):
        bench(tmp_path, *arguments)
    assert arguments[0] in capsys.readouterr().err
