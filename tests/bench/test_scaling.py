import sys

import pytest

from headrace._bench import on_ranks
from headrace._bench.scaling import markdown
from headrace._cli import main


def figures(ranks, **queries):
    results = [
        {"query": name, "codec": "snappy", "best_seconds": ranks}
        | {"bytes_shuffled": moved + copied, "bytes_broadcast": copied}
        for name, (moved, copied) in queries.items()
    ]
    return {"ranks": ranks, "scale_factor": 10, "results": results}


def test_a_shuffle_divides_among_the_gpus_and_a_broadcast_does_not():
    one = figures(1, local=(0, 0), shuffles=(0, 0), broadcasts=(0, 0))
    # Each moves rows that would take the link as long as the query takes one GPU.
    four = figures(4, local=(0, 0), shuffles=(750, 0), broadcasts=(0, 3000))
    lines = markdown(one, four, link_rate=1000).splitlines()[2:]
    speedups = [line.strip("| ").split(" | ")[-2:] for line in lines]
    assert speedups == [["8.0x", "64.0x"], ["4.3x", "32.3x"], ["1.0x", "1.0x"], ["2.2x", "2.9x"]]


def test_figures_in_the_wrong_order_are_refused():
    with pytest.raises(ValueError, match="one rank and of several"):
        markdown(figures(4, local=(0, 0)), figures(1, local=(0, 0)), link_rate=1000)


def test_a_run_on_ranks_needs_no_duckdb(monkeypatch, tmp_path):
    monkeypatch.setitem(sys.modules, "duckdb", None)
    monkeypatch.setattr(on_ranks, "run", lambda *_: None)
    assert main(["bench", "pdsh", "--launcher", "mpi", "--data", str(tmp_path)]) == 0
