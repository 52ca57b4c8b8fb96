"""Times queries under a device memory limit."""

from __future__ import annotations

import dataclasses
import time

import polars as pl

from headrace import Engine, StreamingOptions
from headrace._bench.cases import Case
from headrace._bench.device_usage import UsageSampler, used_bytes
from headrace._bench.store import Record
from headrace._devices import DeviceChoice, NoGpuError, open_device


class LimitedTimer:
    def __init__(self, choice: DeviceChoice, options: StreamingOptions, limit: str) -> None:
        try:
            open_device(choice)
        except NoGpuError:
            choice = "host"
        options = dataclasses.replace(options, device_memory_limit=limit)
        self._engine = Engine(choice, options=options)
        self._runtime = self._engine._runtime()

    def measure(self, case: Case, runs: int) -> tuple[pl.DataFrame | None, Record]:
        """The first run is checked but not timed, as without a limit."""
        seconds, reports = [], []
        with UsageSampler(self._runtime.device) as usage:
            first = case.build().collect(engine=self._engine)
            for _ in range(runs):
                query = case.build()
                start = time.perf_counter()
                result = query.collect(engine=self._engine)
                seconds.append(time.perf_counter() - start)
                if fault := case.find_fault(result, first):
                    return None, {"error": f"a later result differs from the first: {fault}"}
                assert self._engine.last_report is not None
                reports.append(self._engine.last_report)
        best = reports[seconds.index(min(seconds))]
        # What is in use outside the pool: the context, loaded kernels and their stacks.
        fixed = used_bytes(self._runtime.device) - self._runtime.resource.pool_size()
        return first, {
            "seconds": seconds,
            "best_seconds": min(seconds),
            "spilled_host_bytes": best.spilled_host_bytes,
            "spilled_disk_bytes": best.spilled_disk_bytes,
            "peak_device_bytes": max(report.peak_device_bytes for report in reports),
            "driver_peak_bytes": usage.peak_bytes,
            "fixed_bytes": fixed,
            "best_report": dataclasses.asdict(best),
        }
