"""Values at the edges of every supported type, and seeded frames that are made of them."""

import decimal
import math
import random

import polars as pl

SIGNED = [pl.Int8(), pl.Int16(), pl.Int32(), pl.Int64()]
UNSIGNED = [pl.UInt8(), pl.UInt16(), pl.UInt32(), pl.UInt64()]
INTEGERS = [*SIGNED, *UNSIGNED, pl.Int128()]
FLOATS = [pl.Float32(), pl.Float64()]
NUMBERS = [*INTEGERS, *FLOATS]
DECIMALS = [
    pl.Decimal(*t) for t in [(15, 2), (18, 0), (9, 9), (19, 5), (38, 0), (38, 20), (38, 38)]
]
DATETIMES = [pl.Datetime("ms"), pl.Datetime("us"), pl.Datetime("ns"), pl.Datetime("us", "UTC")]
DURATIONS = [pl.Duration("ms"), pl.Duration("us"), pl.Duration("ns")]
TEMPORAL = [pl.Date(), pl.Time(), *DATETIMES, *DURATIONS]
TEXTS = [pl.String(), pl.Binary()]
ALL_TYPES = [pl.Boolean(), *NUMBERS, *DECIMALS, *TEMPORAL, *TEXTS]
# One type for each way of storing a value.
STORAGE_TYPES = [pl.Boolean(), *NUMBERS, pl.Decimal(15, 2), pl.Decimal(38, 20), pl.String()]

STRINGS = [
    *["", "a", "b", "ab", "aab", "a\0", "abcd", "abce", "é", "aé€😀z", "😀" * 5],
    *["twelve bytes", "twelve bytes!", "twelve bytes?", "abababababababcab", "x" * 70 + "ab"],
]
_FLOATS = [
    *[0.0, -0.0, 1.0, -1.0, 0.1, 0.5, -0.5, 1.5, 2.5, -2.675, 3.0, 49.0, 127.9, -128.9, 255.5],
    *[2.0**31, -(2.0**63), 2.0**63, 2.0**64, 1e30, -(2.0**127), 1e300, 1e-40, 5e-324],
    *[math.inf, -math.inf, math.nan],
]
_DAY = 86_400


def series(stored, dtype):
    """A Series from stored values, so that it can hold what Python's types cannot."""
    if isinstance(dtype, pl.Decimal):
        values = [None if x is None else decimal.Decimal(f"{x}e-{dtype.scale}") for x in stored]
        return pl.Series(values, dtype=dtype)
    if dtype.is_temporal():
        return pl.Series(stored, dtype=pl.Int64).cast(dtype)
    return pl.Series(stored, dtype=dtype)


def edge_values(dtype):
    """Ends with a null."""
    return series([*_edges(dtype), None], dtype)


def _edges(dtype):
    if dtype == pl.Null:
        return [None]
    if dtype == pl.Boolean:
        return [False, True]
    if dtype == pl.String:
        return STRINGS
    if dtype == pl.Binary:
        return [*(text.encode() for text in STRINGS), b"\xff", b"\x80\0"]
    if dtype.is_float():
        return _FLOATS
    if dtype == pl.Date:
        return [0, 1, -1, 11_016, 19_782, -25_509, 10**6, -(10**8), 2**31 - 1, -(2**31)]
    if dtype == pl.Time:
        return [0, 1, 1_001_001, 45_296_789_012_345, _DAY * 10**9 - 1]
    if dtype.is_temporal():
        day = _DAY * 1000 ** (1 + ["ms", "us", "ns"].index(dtype.time_unit))
        near = [0, 1, -1, 1500, -1500, day, -day - 1, 19_782 * day + day * 7 // 13]
        return [*near, 2**53 + 1, 2**63 - 1, -(2**63)]
    if isinstance(dtype, pl.Decimal):
        one, end = 10**dtype.scale, 10**dtype.precision
        small = [
            0,
            1,
            -2,
            3,
            5,
            -15,
            25,
            125,
            one,
            one // 2,
            3 * one // 2,
            -5 * one // 2,
            128 * one,
        ]
        large = [2**32, 2**53 + 1, 2**63 - 1, -(2**63), 2**64, end // 7, end - 1, 1 - end]
        return [x for x in dict.fromkeys(small + large) if abs(x) < end]
    low, high = pl.select(low=dtype.min(), high=dtype.max()).row(0)
    inner = [0, 1, -1, 2, -3, 7, 49, 127, 128, 700, -700, 2**24 + 1, 2**53 + 1, 2**100 + 2**47 + 1]
    return list(dict.fromkeys([*(x for x in inner if low <= x <= high), low, low + 1, high]))


def draw(values, rows, seed=0):
    """Random picks from a Series, or from a type's edge values."""
    values = values if isinstance(values, pl.Series) else edge_values(values)
    picks = random.Random(seed).choices(range(len(values)), k=rows)
    return values.gather(pl.Series(picks, dtype=pl.UInt32))


def frame_of(dtypes, rows, seed=0):
    """Has a column for each type, named after it, and the row numbers as "row"."""
    columns = {label(dtype): draw(dtype, rows, seed + i) for i, dtype in enumerate(dtypes)}
    return pl.DataFrame(columns).with_columns(row=pl.Series(range(rows), dtype=pl.Int32))


def label(dtype):
    details = [str(value) for value in vars(dtype).values() if value is not None]
    return "_".join([type(dtype).__name__, *details])
