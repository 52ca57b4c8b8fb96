"""Times queries whose columns are in the device cache."""

from __future__ import annotations

import dataclasses
import time

import polars as pl

from headrace import Engine, StreamingOptions
from headrace._bench.cases import Case
from headrace._bench.store import Record
from headrace._devices import DeviceChoice, NoGpuError, open_device
from headrace._report import Report

# A file that has changed in the last two seconds is not cached.
_SETTLING_SECONDS = 2.05


class WarmTimer:
    """Every query has its first run before any has a later one, so they all share the cache."""

    def __init__(self, choice: DeviceChoice, options: StreamingOptions) -> None:
        try:
            open_device(choice)
        except NoGpuError:
            choice = "host"
        self._engine = Engine(choice, options=dataclasses.replace(options, cache_size="auto"))
        self._engine._runtime()

    def first_run(self, case: Case) -> tuple[pl.DataFrame, Record]:
        files = (path for table in case.query.tables for path in case.tables.files(table))
        age = time.time() - max(path.stat().st_ctime for path in files)
        time.sleep(_SETTLING_SECONDS - min(max(age, 0), _SETTLING_SECONDS))
        result, seconds, _ = self._time(case)
        return result, {"first_seconds": seconds}

    def later_runs(self, case: Case, runs: int, first: pl.DataFrame, figures: Record) -> Record:
        seconds, reports = [], []
        for _ in range(runs):
            result, elapsed, report = self._time(case)
            if fault := case.find_fault(result, first):
                return {"error": f"a later result differs from the first: {fault}"}
            seconds.append(elapsed)
            reports.append(report)
        return figures | {
            "seconds": seconds,
            "best_seconds": min(seconds),
            "bytes_to_device": max(report.bytes_to_device for report in reports),
            "cached_bytes": max(report.cached_bytes for report in reports),
            "peak_device_bytes": max(report.peak_device_bytes for report in reports),
            "best_report": dataclasses.asdict(reports[seconds.index(min(seconds))]),
        }

    def _time(self, case: Case) -> tuple[pl.DataFrame, float, Report]:
        query = case.build()
        start = time.perf_counter()
        result = query.collect(engine=self._engine)
        seconds = time.perf_counter() - start
        assert self._engine.last_report is not None
        return result, seconds, self._engine.last_report
