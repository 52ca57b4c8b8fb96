"""Applies functions to the types that the engine stores as others: Float16 and UInt128.

A function that takes all types takes these as they are. Any other must be named here, with the
operands that give Polars' result.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import polars as pl

from headrace._translate import uint128
from headrace._translate.dtypes import (
    FLOAT16,
    FLOAT32,
    FLOAT64,
    INT128,
    UINT128,
    has_stand_in,
    is_nested,
)
from headrace._translate.functions.casts import cast
from headrace._translate.registry import REGISTRY, Site
from headrace._translate.value import Value, retype


def _named(prefix: str, names: str) -> set[str]:
    return {prefix + name for name in names.split()}


_MOVE_VALUES = {
    *("Cast", "Explode", "ArrayFunction.Explode", "StructEval"),
    *_named("StructFunction.", "FieldByName RenameFields PrefixFields SuffixFields DropFields"),
}
_MOMENTS = {"quantile", "corr", "skew", "kurtosis", *_named("Agg.", "mean median std var")}
_EXTREMES = _named("", "cum_min cum_max min_horizontal max_horizontal clip")
_RING = {"fused", *_named("Operator.", "Plus Minus Multiply")}
_QUOTIENTS = _named("Operator.", "Divide FloorDivide Modulus")
_FLOAT_TESTS = _named("BooleanFunction.Is", "Nan NotNan Finite Infinite")

# Polars rounds to Float16 after each step of these, as `call` does.
_STEPWISE = {
    *_RING,
    *_QUOTIENTS,
    *_FLOAT_TESTS,
    *_named("", "Operator.TrueDivide negate abs sign round truncate log"),
    *_named("", "sqrt cbrt exp log1p sin cos tan arcsin arccos arctan sinh cosh tanh"),
}
_IN_FLOAT32 = {*_MOMENTS, *_EXTREMES, "Agg.sum", "cum_sum"}

# These wrap, so the sign makes no difference to their bits.
_ON_BITS = {
    *_RING,
    *_named("", "Agg.sum cum_sum cum_prod sum_horizontal BooleanFunction.Not"),
    *_named("Operator.", "And Or Xor"),
    *(name for name in REGISTRY if name.startswith("BitwiseFunction.")),
}
_IN_FLOAT64 = {*_MOMENTS, *_FLOAT_TESTS, "Operator.TrueDivide"}

_Change = Callable[[Value], Value]
# For each type: some functions, the type that they work in, and the ways there and back.
_WAYS: dict[type, list[tuple[set[str], pl.DataType, _Change, _Change]]] = {
    pl.Float16: [
        (_STEPWISE, FLOAT16, lambda x: x, lambda x: x),
        (_IN_FLOAT32, FLOAT32, lambda x: cast(x, FLOAT32), lambda x: cast(x, FLOAT16)),
    ],
    pl.UInt128: [
        (_ON_BITS, INT128, uint128.bits_of, uint128.from_bits),
        (_QUOTIENTS, INT128, uint128.as_int128, uint128.from_bits),
        (_EXTREMES, INT128, lambda x: retype(x, INT128), lambda x: retype(x, UINT128)),
        (_IN_FLOAT64, FLOAT64, lambda x: cast(x, FLOAT64), lambda x: x),
    ],
}


def translated(site: Site, options: Sequence[Any], arguments: Sequence[Value]) -> Value:
    """What the function's translator makes of arguments of any type."""
    entry = REGISTRY[site.name]
    dtypes = [site.result, *(argument.dtype for argument in arguments)]
    special = list(filter(has_stand_in, dtypes))
    if not special or entry.types.startswith("all") or site.name in _MOVE_VALUES:
        return entry.translator(site, *options, *arguments)
    own = special[0]
    ways = [way for way in _WAYS.get(type(own), ()) if site.name in way[0]]
    site.expect(bool(ways) and set(special) == {own}, *arguments)
    site.expect(not any(map(is_nested, dtypes)), *arguments)
    names, stand_in, there, back = ways[0]
    # Only a change that keeps a value lets it meet values of other types.
    if own == UINT128 and names is not _IN_FLOAT64:
        site.expect(all(argument.dtype == own for argument in arguments), *arguments)
    operands = [there(each) if each.dtype == own else each for each in arguments]
    if site.result != own:
        return entry.translator(site, *options, *operands)
    result = entry.translator(replace(site, result=stand_in), *options, *operands)
    site.expect(result.dtype == stand_in, *arguments)
    return back(result)
