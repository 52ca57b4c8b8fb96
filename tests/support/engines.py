"""The device under test, and the configurations that every query is run in."""

import os
import random
import zlib

import polars as pl

import headrace as hr
from support.ranks import ThreadRanks

DEVICE = 0 if os.environ.get("HEADRACE_TEST_DEVICE") == "gpu" else "host"
FULL = os.environ.get("HEADRACE_TEST_FULL") == "1"
# Managed memory is unverified on hardware, so a GPU gets it only on request.
MANAGED = DEVICE == "host" or os.environ.get("HEADRACE_TEST_MANAGED") == "1"
POLARS_2 = int(pl.__version__.split(".")[0]) >= 2
# On a GPU a scan reads far ahead, so one small file is read before a join filter comes.
READ_AHEAD_COPIES = 1 if DEVICE == "host" else 6

CONFIGURATIONS = {
    "default": {},
    "tiny chunks": {"chunk_size": 4096, "cached": True},
    "colliding hash": {"hash_mask": 0, "cached": True},
    "partitioned": {"chunk_size": 4096, "partition_bytes": 512},
    "spilling": {"chunk_size": 4096, "partition_bytes": 512, "force_spill": True, "cached": True},
    "colliding partitions": {"chunk_size": 4096, "partition_bytes": 512, "hash_mask": 0},
}
# The last two are slow, so the random plans, which each take one configuration, stand in for them.
USUAL = list(CONFIGURATIONS)[: None if FULL else -2]
# Small tables are broadcast or gathered under the first, and shuffled under the others.
ON_RANKS = {
    "2 ranks": {"ranks": 2},
    "3 ranks": {"ranks": 3, "chunk_size": 4096, "cached": True},
    "2 spilling ranks": {"ranks": 2, **CONFIGURATIONS["spilling"]},
}
CONFIGURATIONS |= ON_RANKS
_TESTS_PER_TEST_ON_RANKS = 1 if FULL or os.environ.get("HEADRACE_TEST_RANKS") == "1" else 8


def with_ranks(configurations):
    """The usual ones gain one with ranks, in a sample of the tests that their names seed."""
    test = os.environ.get("PYTEST_CURRENT_TEST", "")
    turn, rest = divmod(zlib.crc32(test.encode()), _TESTS_PER_TEST_ON_RANKS)
    if configurations is not USUAL or rest != 0:
        return configurations
    return [*configurations, list(ON_RANKS)[turn % len(ON_RANKS)]]


def make_engine(
    *,
    ranks=1,
    hash_mask=None,
    partition_bytes=None,
    force_spill=False,
    cached=False,
    fallback_mode="raise",
    **options,
):
    """Only `cached` decides whether files go through the engine's cache, and never their age."""
    options = hr.StreamingOptions(fallback_mode=fallback_mode, **options)
    engine = (
        hr.Engine(DEVICE, options=options)
        if ranks == 1
        else ThreadRanks(ranks, DEVICE, options=options)
    )
    if hash_mask is not None:
        engine._hash_mask = hash_mask
    if partition_bytes is not None:
        engine._partition_bytes = partition_bytes
    engine._force_spill = force_spill
    engine._settling_nanoseconds = 0 if cached else 10**18
    return engine


def sample(items, count, seed=0):
    """A seeded sample in the items' order, or all of them with HEADRACE_TEST_FULL=1."""
    items = list(items)
    if FULL or len(items) <= count:
        return items
    return [items[i] for i in sorted(random.Random(seed).sample(range(len(items)), count))]
