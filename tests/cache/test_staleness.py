"""A file that changes is never served from the cache."""

import os
import time

import polars as pl
import pytest

import headrace as hr
from support.cache import assert_warm, run
from support.engines import DEVICE, make_engine
from support.parquet import write

# Longer than a tick of the clock that stamps files.
TICK = 0.02


def write_from(path, first):
    values = pl.DataFrame({"x": range(first, first + 100)})
    write(path, values, compression="none", use_dictionary=False)
    time.sleep(TICK)
    return path


def rewrite_in_place(path, source):
    """Keeps the inode, the size and the time of modification."""
    before = path.stat()
    with open(path, "r+b") as file:
        file.write(source.read_bytes())
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    after = path.stat()
    assert (after.st_size, after.st_ino) == (before.st_size, before.st_ino)


@pytest.mark.parametrize("cache_size", ["auto", 0], ids=["columns", "footers"])
@pytest.mark.parametrize("change", [rewrite_in_place, lambda path, new: new.replace(path)])
def test_a_changed_file_is_read_again(tmp_path, change, cache_size):
    engine = make_engine(cached=True, cache_size=cache_size)
    paths = [write_from(tmp_path / f"{i}.parquet", 0) for i in range(2)]
    for _ in range(2):
        assert run(pl.scan_parquet(paths).filter(pl.col("x") > 500), engine).row_groups_pruned == 2
        run(pl.scan_parquet(paths), engine)
    change(paths[1], write_from(tmp_path / "new.parquet", 1000))
    assert run(pl.scan_parquet(paths).filter(pl.col("x") > 500), engine).row_groups_pruned == 1
    run(pl.scan_parquet(paths), engine)


def test_old_versions_take_no_room(tmp_path):
    engine = make_engine(cached=True)
    path = write_from(tmp_path / "a.parquet", 0)
    held = run(pl.scan_parquet(path), engine).cached_bytes
    rewrite_in_place(path, write_from(tmp_path / "new.parquet", 1000))
    time.sleep(TICK)
    assert run(pl.scan_parquet(path), engine).cached_bytes == held > 0


def test_a_file_that_changes_during_a_scan_is_read_again_by_the_next(tmp_path):
    engine = make_engine(cached=True, chunk_size=64)
    path = write_from(tmp_path / "a.parquet", 0)
    batches = iter(pl.scan_parquet(path).collect_batches(engine=engine))
    first = next(batches)
    rewrite_in_place(path, write_from(tmp_path / "new.parquet", 1000))
    assert pl.concat([first, *batches])["x"].to_list() == list(range(100))
    assert run(pl.scan_parquet(path), engine).bytes_from_cache == 0


def test_a_scan_finishes_on_the_files_that_it_began_with(tmp_path):
    rows = pl.select(x=pl.int_range(100))
    paths = [write(tmp_path / f"{i}.parquet", rows) for i in range(64)]
    engine = make_engine(chunk_size=256, cache_size=0)
    batches = pl.scan_parquet(paths).collect_batches(engine=engine)
    first = next(batches)
    paths[-2].unlink()
    write(tmp_path / "new.parquet", rows.head(1)).replace(paths[-1])
    assert pl.concat([first, *batches]).equals(pl.concat([rows] * 64))


def test_a_file_that_is_gone_is_not_served(tmp_path):
    engine = make_engine(cached=True)
    query = pl.scan_parquet(path := write_from(tmp_path / "a.parquet", 0))
    run(query, engine)
    path.unlink()
    with pytest.raises(FileNotFoundError):
        query.collect(engine=engine)


def test_by_default_a_file_is_cached_two_seconds_after_its_last_change(tmp_path):
    engine = hr.Engine(DEVICE, options=hr.StreamingOptions(fallback_mode="raise"))
    query = pl.scan_parquet(path := write_from(tmp_path / "a.parquet", 0))
    os.utime(path, (0, 0))
    assert run(query, engine).cached_bytes == 0
    time.sleep(2 + TICK)
    run(query, engine)
    assert_warm(query, engine)


def test_an_unchanged_footer_is_not_read_again(files, tmp_path):
    def footer_reads(query):
        with engine.trace(tmp_path / "trace.json"):
            assert run(query, engine).bytes_read == 0
        return (tmp_path / "trace.json").read_text().count('"read"')

    engine = make_engine(cached=True, cache_size=0)
    reads = [footer_reads(pl.scan_parquet(files).filter(pl.col("key") < x)) for x in (0, 0, -1)]
    assert reads[0] >= len(files)
    assert reads[1:] == [0, 0]
