"""Tables and a comparison for the tests of how plans are distributed."""

import random

import polars as pl

from support.differential import assert_same_frame
from support.engines import make_engine

# Under these, a few hundred rows are too many to broadcast or to gather.
SHUFFLING = {"chunk_size": 4096, "partition_bytes": 8192}


def table(rows, keys, seed=0):
    """A row number, a key that is sometimes null, and the key as a long string."""
    rng = random.Random(seed)
    key = [None if rng.random() < 0.02 else rng.randrange(keys) for _ in range(rows)]
    frame = pl.DataFrame(
        {"row": range(rows), "key": key}, schema={"row": pl.Int64, "key": pl.Int64}
    )
    return frame.with_columns(text=pl.format("the key numbered {}", "key")).lazy()


def collect_on_ranks(query, *, ordered=True, approximate=(), ranks=3, **settings):
    """Compares with Polars, and returns the engine, which has what the ranks measured."""
    engine = make_engine(ranks=ranks, **settings)
    actual = query.collect(engine=engine)
    assert not engine.last_report.fallbacks
    expected = query.collect(engine="in-memory")
    assert_same_frame(actual, expected, ordered=ordered, approximate=approximate)
    return engine
