import json

import pytest

from headrace._bench.codecs import data, ours
from headrace._bench.codecs.bench import Bench, Figures
from headrace._bench.codecs.run import BATCH, PEER, Result
from headrace._bench.codecs.summary import format_summary
from headrace._cli import main
from headrace.codecs._session import session_for
from support.engines import DEVICE


def bench(*arguments):
    return main(["bench", "codecs", "--runs", "1", "--device", str(DEVICE), *map(str, arguments)])


def test_each_size_kind_and_api_gets_figures(tmp_path, capsys):
    path = tmp_path / "figures.json"
    options = ["--codecs", "snappy", "--kinds", "keys", "prices", "--json", path]
    assert bench("--sizes", "1000", "3kB", "--chunk-size", "2KiB", *options) == 0
    assert capsys.readouterr().out.count("snappy, geometric mean") == 4
    results = json.loads(path.read_text())["results"]
    assert len(results) == 2 * 2 * 2
    for result in results:
        if not result["is_pages"]:
            assert {"batch", "manager", "checksummed"} <= result["figures"].keys()
        assert result["figures"]["batch"]["ratio"] > (3 if result["data"] == "keys" else 1)


def test_a_users_file(tmp_path, capsys):
    path = tmp_path / "my data"
    path.write_bytes(data.make("text", 1001))
    assert bench("--file", path, "--codecs", "ans", "auto") == 0
    output = capsys.readouterr().out
    assert "1001 B in chunks" in output
    assert "auto, my data" in output
    path.write_bytes(b"")
    assert bench("--file", path) == 1
    assert "is empty" in capsys.readouterr().err


def test_a_wrong_result_stops_the_benchmark():
    with session_for([], DEVICE) as session:
        case = Bench(session, b"\1" * 100, 250, runs=1)

        def copier(size):
            return lambda: session.queue.copy(case.output, case.original, size)

        assert case.checked_speed("a copy", copier(250)) > 0
        with pytest.raises(RuntimeError, match="a short copy did not give the original"):
            case.checked_speed("a short copy", copier(249))


def test_waiting_covers_work_that_the_c_api_queued():
    with session_for([], DEVICE) as session:
        case = Bench(session, data.make("text", 1 << 16), 1 << 16, runs=1)
        batch = ours.time_batch(case, "snappy", 1 << 16)
        manager = ours.time_manager(case, "snappy", 1 << 16, checksums=False)
    assert batch.compress < 50 * manager.compress


def test_the_comparison_is_of_geometric_means():
    results = [
        Result(
            100,
            False,
            "lz4",
            name,
            {BATCH: Figures(2, speed, 9e9, 0), PEER: Figures(4, 1e9, 3e9, 0)},
        )
        for name, speed in (("one", 1e9), ("two", 16e9))
    ]
    assert "0.50 / 4.00 / 3.00" in format_summary(results, 256).splitlines()[-1]
