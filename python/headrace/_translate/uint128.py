"""UInt128 is stored as the Int128 that is 2 ** 127 less, and so sorts and compares as one."""

from __future__ import annotations

import polars as pl

from headrace._translate.dtypes import FLOAT64, INT128, UINT128, UINT128_BIAS, is_float
from headrace._translate.formulas import at_least, below, divided, like, minus, times
from headrace._translate.value import Value, call, choose, only_if, require, retype


def bits_of(value: Value) -> Value:
    """The Int128 with the same bits."""
    return _with_other_sign(retype(value, INT128))


def from_bits(bits: Value) -> Value:
    return retype(_with_other_sign(bits), UINT128)


def lower_half(value: Value) -> Value:
    """As an Int128, and null from 2 ** 127 on."""
    bits = bits_of(value)
    return only_if(bits, at_least(bits, 0))


def as_int128(value: Value) -> Value:
    """Leaves the query to Polars if a value does not fit."""
    return require(value, lower_half(value), "unsupported", "a UInt128 outgrows Int128")


def to_float(value: Value, target: pl.DataType) -> Value:
    """A halved value keeps its last bit, so that it rounds as the whole one would."""
    assert is_float(target)
    bits = bits_of(value)
    half = call("bitwise_and", INT128, divided(bits, 2), like(UINT128_BIAS - 1, bits))
    half = call("bitwise_or", INT128, half, call("bitwise_and", INT128, bits, like(1, bits)))
    doubled = times(call("cast_to_float", target, half), 2)
    return choose(below(bits, 0), doubled, call("cast_to_float", target, bits))


def from_float(value: Value) -> Value:
    """Null where it does not fit."""
    number = call("cast_to_float", FLOAT64, value)
    low = call("truncate_float", INT128, number)
    high = retype(call("truncate_float", INT128, minus(number, UINT128_BIAS)), UINT128)
    return choose(below(number, UINT128_BIAS), from_bits(only_if(low, at_least(low, 0))), high)


def _with_other_sign(value: Value) -> Value:
    return call("bitwise_xor", INT128, value, like(-UINT128_BIAS, value))
