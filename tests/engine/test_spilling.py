"""Chunks leave the device and come back unchanged, within every limit."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from headrace._errors import OutOfMemoryError
from headrace._host_memory import host_memory_bytes
from headrace._turns import Turns

ROWS = 3000


@pytest.fixture(scope="module")
def mixed():
    row = pl.int_range(ROWS)
    return pl.select(
        row=row,
        small=pl.when(row % 5 > 0).then(row % 100).cast(pl.Int8),
        text=pl.when(row % 7 > 0).then(pl.format("text that is too long for a view: {}", row)),
        word=pl.format("one of a few long words, number {}", row % 3),
        flag=row % 3 == 0,
    )


@pytest.mark.parametrize("host_limit", ["50%", 20_000, 0], ids=["host", "both", "disk"])
@pytest.mark.parametrize("source", ["frame", "file"])
def test_every_layout_comes_back(make_engine, mixed, tmp_path, source, host_limit):
    mixed.write_parquet(tmp_path / "rows.parquet", row_group_size=1000, compression="uncompressed")
    rows = mixed.lazy() if source == "frame" else pl.scan_parquet(tmp_path / "rows.parquet")
    query = rows.filter(pl.col("row") % 4 > 0).with_columns(twin="text")
    engine = make_engine(host_memory_limit=host_limit, spill_directory=tmp_path / "spill")
    engine._force_spill = True
    assert_frame_equal(query.collect(engine=engine), query.collect())
    report = engine.last_report
    assert (report.spilled_host_bytes > 0) == (host_limit != 0)
    assert (report.spilled_disk_bytes > 0) == (host_limit != "50%")
    assert engine._runtime().budget.reserved == 0


def test_only_what_shrinks_is_stored_compressed(make_engine):
    engine = make_engine(chunk_size="1MiB")
    engine._force_spill = True
    row = pl.int_range(20_000, dtype=pl.UInt64)
    spilled = []
    for values in (row * 3, row.hash()):
        query = pl.select(a=values, b=values).lazy().with_row_index()
        assert_frame_equal(query.collect(engine=engine), query.collect())
        spilled.append(engine.last_report.spilled_host_bytes)
    assert 0 < spilled[0] < spilled[1] / 10


def test_nothing_spills_while_memory_is_plentiful(make_engine, totals, tmp_path):
    engine = make_engine(host_memory_limit=0, spill_directory=tmp_path / "unused")
    totals.collect(engine=engine)
    assert engine.last_report.spilled_disk_bytes == 0
    assert not (tmp_path / "unused").exists()


def test_a_shared_subplan_queues_more_than_the_limit(make_engine, ticks_file):
    ticks = pl.scan_parquet(ticks_file).with_row_index().cache()
    query = pl.concat([ticks, ticks.select("index", tick=-pl.col("tick"))]).with_row_index("row")
    query = query.filter(pl.col("row") % 9973 == 0)
    engine = make_engine(device_memory_limit="8MiB", chunk_size="1MiB")
    assert_frame_equal(query.collect(engine=engine), query.collect())
    assert engine.last_report.spilled_host_bytes > 0
    assert engine.last_report.peak_device_bytes <= 8 << 20


def test_batches_stream_a_result_that_fits_nowhere(make_engine, ticks_file):
    engine = make_engine(
        device_memory_limit="8MiB", host_memory_limit=0, spill_to_disk=False, chunk_size="1MiB"
    )
    batches = pl.scan_parquet([ticks_file] * 4).collect_batches(engine=engine)
    assert sum(batch["tick"].sum() for batch in batches) == 4 * 49_500_000


def test_a_query_that_runs_out_in_company_runs_again_alone():
    turns, never = Turns(), threading.Event()
    together = threading.Barrier(4)
    running = []

    def work(attempts):
        attempts.append(None)
        running.append(None)
        try:
            if len(attempts) == 1:
                together.wait()
                raise OutOfMemoryError
            time.sleep(0.01)
            return len(running)
        finally:
            running.pop()

    with ThreadPoolExecutor(4) as pool:
        runs = [pool.submit(turns.run, partial(work, []), never) for _ in range(4)]
        assert [run.result() for run in runs] == [1] * 4
    together = threading.Barrier(1)
    with pytest.raises(OutOfMemoryError):
        turns.run(partial(work, []), never)


def test_threads_share_a_budget_that_their_queries_outgrow(make_engine):
    rows = pl.select(key=pl.int_range(60_000).hash(), **{f"v{i}": i for i in range(8)})
    query = rows.lazy().sort("key")
    engine = make_engine(device_memory_limit="8MiB", chunk_size="1MiB")
    with ThreadPoolExecutor(4) as pool:
        for result in pool.map(lambda _: query.collect(engine=engine), range(4)):
            assert_frame_equal(result, query.collect())


@pytest.mark.parametrize(
    ("groups", "files", "expected"),
    [
        ("0::/a/b", {"a/b/memory.max": "max", "a/memory.max": "5000"}, 5000),
        ("0::/as/the/host/sees/it", {"memory.max": "7000", "memory.high": "6000"}, 6000),
        ("5:cpu:/x\n4:memory:/a", {"memory/a/memory.limit_in_bytes": "4000"}, 4000),
        ("0::/", {"memory.max": "max"}, None),
    ],
)
def test_host_memory_is_the_containers(tmp_path, groups, files, expected):
    physical = host_memory_bytes(tmp_path)
    contents = {f"sys/fs/cgroup/{name}": text for name, text in files.items()}
    for name, text in (contents | {"proc/self/cgroup": groups}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{text}\n")
    assert host_memory_bytes(tmp_path) == (expected or physical)
