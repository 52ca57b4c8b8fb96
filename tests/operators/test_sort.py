"""Sorting and top-k. Where ties could come in any order, a last key breaks them."""

import itertools
import math
import random

import polars as pl
import pytest

from support.data import ALL_TYPES, FLOATS, frame_of, label
from support.differential import assert_matches
from support.engines import DEVICE, FULL

CHUNKINGS = ["default", "tiny chunks", "partitioned"]
row = pl.col("row")


@pytest.mark.parametrize("dtype", ALL_TYPES, ids=label)
def test_a_key_of_each_type_in_each_direction(dtype):
    frame = frame_of([dtype], 300).lazy()
    for descending, nulls_last in itertools.product([False, True], repeat=2):
        options = {"descending": descending, "nulls_last": nulls_last, "maintain_order": True}
        assert_matches(frame.sort(label(dtype), **options), configurations=CHUNKINGS)


@pytest.mark.parametrize("dtype", FLOATS, ids=label)
def test_nan_is_largest_and_zeros_tie(dtype):
    keys = pl.Series([-math.nan, 0.0, math.inf, -0.0, math.nan, -math.inf, 0.0], dtype=dtype)
    query = pl.LazyFrame({"k": keys, "row": range(7)}).sort("k", maintain_order=True)
    assert assert_matches(query)["row"].to_list() == [5, 1, 3, 6, 2, 0, 4]


@pytest.mark.parametrize("seed", range(6))
def test_several_keys(seed):
    rng = random.Random(seed)
    types = rng.sample(ALL_TYPES, 2 + seed % 3)
    flags = {name: [rng.random() < 0.5 for _ in types] for name in ["descending", "nulls_last"]}
    query = frame_of(types, 500, seed).lazy().sort(map(label, types), maintain_order=True, **flags)
    assert_matches(query, configurations=CHUNKINGS)


def test_a_sort_carries_every_type():
    frame = frame_of([*ALL_TYPES, pl.Null()], 100).lazy()
    assert_matches(frame.sort("Int8", maintain_order=True), configurations=CHUNKINGS)


def test_computed_and_repeated_keys():
    frame = frame_of([pl.String(), pl.Int8()], 500).lazy()
    assert_matches(frame.sort(pl.col("String").str.tail(2), row % 5, "row", descending=True))
    assert_matches(frame.sort("Int8", pl.col("Int8") * 1, "row").select("String"))


def test_strings_that_differ_only_far_in():
    rng = random.Random(0)
    texts = [
        "x" * rng.choice([7, 8, 12, 16, 300]) + rng.choice(["", "\0", "a", "é"]) for _ in range(500)
    ]
    frame = pl.LazyFrame({"k": texts, "row": range(500)})
    assert_matches(frame.sort("k", "row", descending=[True, False]), configurations=CHUNKINGS)


@pytest.mark.parametrize("rows", [0, 1, 2, 255, 257, 2049, 50_000])
def test_sizes(rows):
    frame = frame_of([pl.Int64(), pl.String()], rows).lazy()
    query = frame.sort("Int64", "String", maintain_order=True)
    assert_matches(query, configurations=CHUNKINGS if rows < 5000 else ["default"])


@pytest.mark.parametrize("k", [0, 1, 10, 1999, 2000, 5000])
def test_top_k(k):
    frame = frame_of([pl.Float64(), pl.String()], 2000).lazy()
    by = ["Float64", "String", "row"]
    for query in [frame.top_k(k, by=by), frame.bottom_k(k, by=by, reverse=[True, False, True])]:
        assert_matches(query, ordered=False, configurations=CHUNKINGS)
    assert_matches(frame.sort("String", maintain_order=True).head(k), configurations=CHUNKINGS)
    assert_matches(frame.sort(by, descending=True).head(k), configurations=CHUNKINGS)


@pytest.mark.parametrize(("offset", "length"), [(5, 10), (495, 10), (500, 1), (-7, 3), (3, None)])
def test_slices_of_a_sort(offset, length):
    frame = frame_of([pl.Int16()], 500).lazy()
    assert_matches(frame.sort("Int16", "row").slice(offset, length), configurations=CHUNKINGS)


def _texts(rng, rows):
    """Runs that tie for ever longer, up to more bytes than all the rounds of a radix sort see."""
    stems = ["", "ab", "x" * 31, "x" * 33, "y" * 70, "z" * 900]
    ends = ["", "\0", "\0\0", "é", *(rng.randbytes(9).hex() for _ in range(40))]
    return [rng.choice(stems) + rng.choice(ends) + rng.choice(ends) for _ in range(rows)]


@pytest.mark.parametrize("seed", range(40 if FULL else 10))
def test_keys_that_take_several_rounds(seed):
    rng = random.Random(seed)
    rows = 1500 if DEVICE == "host" else 120_000
    wide = [rng.getrandbits(127) - 2**126 for _ in range(5)]
    columns = {
        "text": pl.Series(_texts(rng, rows)),
        "constant": pl.Series(["w" * 40] * rows),
        "near zero": pl.Series(rng.choices(range(-48, 48, 16), k=rows)),
        "wide": pl.Series(rng.choices(wide, k=rows), dtype=pl.Int128),
        "float": pl.Series(rng.choices([rng.gauss(0, 1) for _ in range(30)], k=rows)),
    }
    frame = pl.DataFrame(columns).with_row_index("row")
    for name in rng.sample(list(columns), 2):
        frame = frame.with_columns(pl.when(row.hash(seed) % 7 != 0).then(name))
    keys = rng.sample(list(columns), 1 + seed % 5)
    flags = {name: [rng.random() < 0.5 for _ in keys] for name in ["descending", "nulls_last"]}
    query = frame.lazy().sort(keys, maintain_order=True, **flags).select("row")
    assert_matches(query, configurations=["default"])
