"""Polars' types as the engine knows them, and the bytes of their values."""

from __future__ import annotations

import struct
from typing import Any

import polars as pl

from headrace._translate.step import Refusal, Struct

BOOLEAN = pl.Boolean()
INT32 = pl.Int32()
INT64 = pl.Int64()
INT128 = pl.Int128()
UINT64 = pl.UInt64()
FLOAT64 = pl.Float64()
DATE = pl.Date()
STRING = pl.String()

MOST_DIGITS = 38
NARROW_DIGITS = 18
SECONDS_IN_DAY = 86_400
UNIT_DIGITS = {"ms": 3, "us": 6, "ns": 9}

# The bits of each integer type, and whether it is signed.
_INTEGERS: dict[type, tuple[int, bool]] = {
    pl.Int8: (8, True),
    pl.Int16: (16, True),
    pl.Int32: (32, True),
    pl.Int64: (64, True),
    pl.Int128: (128, True),
    pl.UInt8: (8, False),
    pl.UInt16: (16, False),
    pl.UInt32: (32, False),
    pl.UInt64: (64, False),
}
_STORED_AS: dict[type, pl.DataType] = {
    pl.Decimal: INT128,
    pl.Date: INT32,
    pl.Datetime: INT64,
    pl.Duration: INT64,
    pl.Time: INT64,
}
SUPPORTED_TYPES: tuple[type, ...] = (
    pl.Null,
    pl.Boolean,
    *_INTEGERS,
    pl.Float32,
    pl.Float64,
    *_STORED_AS,
    pl.String,
    pl.Binary,
    pl.Categorical,
    pl.Enum,
)


_PLAIN_TYPES: dict[type, Struct] = {
    kind: {"id": kind.__name__.lower()}
    for kind in SUPPORTED_TYPES
    if kind not in (pl.Decimal, pl.Datetime, pl.Duration, pl.Categorical, pl.Enum)
}


def engine_type(dtype: pl.DataType) -> Struct:
    """The result may be shared, so it must not be changed."""
    if plain := _PLAIN_TYPES.get(type(dtype)):
        return plain
    if type(dtype) is pl.Decimal:
        return {"id": "decimal", "precision": dtype.precision, "scale": dtype.scale}
    if type(dtype) is pl.Duration:
        return {"id": "duration", "unit": dtype.time_unit}
    if type(dtype) is pl.Datetime:
        zone = {"time_zone": dtype.time_zone} if dtype.time_zone else {}
        return {"id": "datetime", "unit": dtype.time_unit, **zone}
    if is_category(dtype):
        return engine_type(physical(dtype))
    raise Refusal(f"the type {dtype} is not supported")


def is_integer(dtype: pl.DataType) -> bool:
    return type(dtype) in _INTEGERS


def is_float(dtype: pl.DataType) -> bool:
    return isinstance(dtype, pl.Float32 | pl.Float64)


def is_number(dtype: pl.DataType) -> bool:
    """An integer or a float, but not a Decimal."""
    return is_integer(dtype) or is_float(dtype)


def is_category(dtype: pl.DataType) -> bool:
    return isinstance(dtype, pl.Categorical | pl.Enum)


def physical(dtype: pl.DataType) -> pl.DataType:
    """As in Polars, but that a Categorical is stored as its string."""
    if isinstance(dtype, pl.Categorical):
        return STRING
    if isinstance(dtype, pl.Enum):
        count = len(dtype.categories)
        return pl.UInt8() if count < 2**8 else pl.UInt16() if count < 2**16 else pl.UInt32()
    return _STORED_AS.get(type(dtype), dtype)


def integer_range(dtype: pl.DataType) -> range:
    """The stored values of a Boolean, an integer, or a type that is stored as one."""
    if isinstance(dtype, pl.Boolean):
        return range(2)
    if isinstance(dtype, pl.Decimal):
        return range(1 - 10 ** precision(dtype), 10 ** precision(dtype))
    bits, signed = _INTEGERS[type(physical(dtype))]
    return range(-(2 ** (bits - 1)), 2 ** (bits - 1)) if signed else range(2**bits)


def precision(dtype: pl.DataType) -> int:
    assert isinstance(dtype, pl.Decimal)
    return dtype.precision or MOST_DIGITS


def scale(dtype: pl.DataType) -> int:
    return dtype.scale if isinstance(dtype, pl.Decimal) else 0


def unit_digits(dtype: pl.DataType) -> int:
    """A Datetime, Duration or Time counts 10 ** this many units in a second."""
    return UNIT_DIGITS[dtype.time_unit] if isinstance(dtype, pl.Datetime | pl.Duration) else 9


def encode(stored: Any, dtype: pl.DataType) -> bytes:
    """`stored` is an int, a float or bytes, as the type's storage is."""
    if isinstance(stored, bytes):
        return stored
    if isinstance(dtype, pl.Boolean):
        return bytes([stored])
    if is_float(dtype):
        return struct.pack("<f" if isinstance(dtype, pl.Float32) else "<d", stored)
    bits, signed = _INTEGERS[type(physical(dtype))]
    return int(stored).to_bytes(bits // 8, "little", signed=signed)
