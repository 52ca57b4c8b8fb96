"""Fills a modelled card behind the back of an engine that has cached a file."""

import sys
import time

import polars as pl

import headrace as hr
from headrace import _core, mr

CARD_BYTES = 32 << 20


def free_bytes():
    return mr.available_device_memory("host")[0]


def cached_bytes():
    assert query.collect(engine=engine).equals(query.collect())
    return engine.last_report.cached_bytes


rows = pl.select(x=pl.int_range(2**16) * 2**30)
rows.write_parquet(sys.argv[2], row_group_size=2**14, compression="uncompressed")
query = pl.scan_parquet(sys.argv[2])
_core.model_host_card(CARD_BYTES, False)
engine = hr.Engine("host", options=hr.StreamingOptions(fallback_mode="raise"))
engine._settling_nanoseconds = 0
held = cached_bytes()

engine._runtime().resource.release()
other = mr.CudaMemoryResource()
other.allocate(free_bytes() - CARD_BYTES // 20, device="host")
before, deadline = free_bytes(), time.monotonic() + 60
while free_bytes() < before + held and time.monotonic() < deadline:
    time.sleep(0.05)
print(held, free_bytes() - before, engine._runtime().budget.reserved)
