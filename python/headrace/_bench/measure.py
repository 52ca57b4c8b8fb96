"""Times one query in Polars, and in Headrace beside its feed."""

from __future__ import annotations

import dataclasses
import time
from collections.abc import Callable, Sequence
from typing import Literal

import polars as pl

from headrace import Engine, _core
from headrace._bench.check import find_difference
from headrace._bench.store import Record
from headrace._errors import native_errors
from headrace._translate import translate

# A LazyFrame remembers its files' footers, so every timed run gets a new one.
MakeQuery = Callable[[], pl.LazyFrame]

# A slower feed means that the machine, not the link, was the limit, and flatters every ratio.
MIN_FEED_SHARE_OF_LINK = 0.6


def measure_polars(make_query: MakeQuery, runs: int) -> tuple[pl.DataFrame, Record]:
    seconds = []
    for _ in range(runs):
        answer, elapsed = _time(make_query, "streaming")
        seconds.append(elapsed)
    return answer, {"seconds": seconds, "best_seconds": min(seconds)}


def measure_headrace(
    make_query: MakeQuery,
    engine: Engine,
    runs: int,
    answer: pl.DataFrame,
    unordered_keys: Sequence[str],
) -> Record:
    """Runs and feeds alternate, so that a noisy moment hits both. The first run stands apart."""
    device = engine._runtime().device
    if unordered_keys:
        answer = answer.sort(unordered_keys)
    seconds, feed_seconds, reports = [], [], []
    for _ in range(1 + runs):
        result, elapsed = _time(make_query, engine)
        if difference := find_difference(result, answer, unordered_keys):
            return {"error": f"the result differs from Polars': {difference}"}
        del result
        assert engine.last_report is not None
        seconds.append(elapsed)
        reports.append(engine.last_report)
        feed_bytes, elapsed = _feed(device, make_query())
        feed_seconds.append(elapsed)

    with native_errors():
        link_rate = _core.link_rate(device)
    best = min(range(1, len(seconds)), key=seconds.__getitem__)
    feed_rate = feed_bytes / min(feed_seconds)
    return {
        "device": device.name,
        "on_gpu": device.architecture != 0,
        "first_seconds": seconds[0],
        "first_compile_seconds": reports[0].compile_seconds,
        "seconds": seconds[1:],
        "best_seconds": seconds[best],
        "peak_device_bytes": max(report.peak_device_bytes for report in reports),
        "feed_bytes": feed_bytes,
        "feed_seconds": feed_seconds,
        "best_feed_seconds": min(feed_seconds),
        "feed_bytes_per_second": feed_rate,
        "link_bytes_per_second": link_rate,
        "feed_is_valid": feed_rate >= MIN_FEED_SHARE_OF_LINK * link_rate,
        "ratio_to_feed": seconds[best] / min(feed_seconds),
        "best_report": dataclasses.asdict(reports[best]),
    }


def _time(
    make_query: MakeQuery, engine: Engine | Literal["streaming"]
) -> tuple[pl.DataFrame, float]:
    query = make_query()
    start = time.perf_counter()
    result = query.collect(engine=engine)
    return result, time.perf_counter() - start


def _feed(device: _core.Device, query: pl.LazyFrame) -> tuple[int, float]:
    """Reads each column chunk that the plan's scans need once, and copies it to the device."""
    visitor = query._ldf.visit()
    needed: dict[tuple[str, ...], set[str]] = {}
    for node in translate(visitor, visitor.get_node()).plan["nodes"]:
        if scan := node["operation"].get("parquet_scan"):
            columns = needed.setdefault(tuple(scan["paths"]), set())
            columns.update(field["name"] for field in scan["schema"])
    with native_errors():
        feeds = [_core.feed(device, paths, sorted(columns)) for paths, columns in needed.items()]
    return sum(count for count, _ in feeds), sum(seconds for _, seconds in feeds)
