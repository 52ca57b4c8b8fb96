"""Sorts three times as much as a modelled card holds, with no spilling, on each resource.

It needs a process of its own, because the model is of the whole host device.
"""

import gc
import json

import polars as pl

import headrace as hr
from headrace import _core, mr

CARD_BYTES = 32 << 20
COLUMNS = 24

row = pl.int_range(3 * CARD_BYTES // (8 * COLUMNS))
rows = pl.select(key=row * 7919 % 1_000_003, **{f"c{i}": row + i for i in range(1, COLUMNS)})
query = rows.lazy().sort("key")
answer = query.collect()
options = hr.StreamingOptions(
    device_memory_limit=16 * CARD_BYTES,
    host_memory_limit=0,
    spill_to_disk=False,
    fallback_mode="raise",
)


def outcome(resource, ignore_prefetches=False):
    gc.collect()  # An error's traceback keeps the last engine, and so its pool.
    _core.model_host_card(CARD_BYTES, ignore_prefetches)
    assert mr.available_device_memory("host") == (CARD_BYTES, CARD_BYTES)
    engine = hr.Engine("host", memory_resource=resource, options=options)
    try:
        result = "right" if query.collect(engine=engine).equals(answer) else "wrong"
    except MemoryError as error:
        result = str(error)
    return _core.end_host_card_model() | {
        "result": result,
        "peak_bytes": engine.last_report.peak_device_bytes,
        "reserved_bytes": engine._runtime().budget.reserved,
    }


def prefetching_pool():
    return mr.PrefetchResourceAdaptor(mr.PoolMemoryResource(mr.ManagedMemoryResource()))


outcomes = {
    "cuda": outcome(mr.CudaMemoryResource()),
    "pool": outcome(mr.PoolMemoryResource(mr.CudaMemoryResource())),
    "managed": outcome(mr.ManagedMemoryResource()),
    "prefetching pool": outcome(prefetching_pool()),
    "prefetches ignored": outcome(prefetching_pool(), ignore_prefetches=True),
}
print(json.dumps(outcomes))
