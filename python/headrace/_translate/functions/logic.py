"""Three-valued logic, bitwise operations, and choices between values."""

from __future__ import annotations

from functools import reduce

from headrace._translate.dtypes import BOOLEAN, integer_range, is_integer, scale
from headrace._translate.functions.casts import cast
from headrace._translate.registry import Site, translates
from headrace._translate.step import Refusal
from headrace._translate.value import (
    Level,
    Value,
    at_level,
    call,
    choose,
    fill_null,
    literal,
    predicate,
)

# The row functions for Booleans and for integers.
_BITWISE = {
    "Operator.And": ("both", "bitwise_and"),
    "Operator.Or": ("either", "bitwise_or"),
    "Operator.Xor": ("bitwise_xor", "bitwise_xor"),
}


@translates(dict(zip(_BITWISE, "&|^", strict=True)), "Boolean, integers")
def _bitwise(site: Site, a: Value, b: Value) -> Value:
    site.expect(a.dtype == b.dtype and (a.dtype == BOOLEAN or is_integer(a.dtype)), a, b)
    return call(_BITWISE[site.name][is_integer(a.dtype)], a.dtype, a, b)


@translates({"BooleanFunction.Not": "~"}, "Boolean, integers")
def _not(site: Site, a: Value) -> Value:
    site.expect(a.dtype == BOOLEAN or is_integer(a.dtype), a)
    return call("invert", a.dtype, a)


@translates(
    {"Operator.LogicalAnd": "", "BooleanFunction.AllHorizontal": "all_horizontal"}, "Boolean"
)
def _all_horizontal(site: Site, first: Value, *others: Value) -> Value:
    truths = [cast(value, BOOLEAN) for value in (first, *others)]
    return reduce(lambda a, b: predicate("both", a, b), truths)


@translates(
    {"Operator.LogicalOr": "", "BooleanFunction.AnyHorizontal": "any_horizontal"}, "Boolean"
)
def _any_horizontal(site: Site, first: Value, *others: Value) -> Value:
    truths = [cast(value, BOOLEAN) for value in (first, *others)]
    return reduce(lambda a, b: predicate("either", a, b), truths)


@translates({"Ternary": "when/then/otherwise"}, "all")
def _when(site: Site, condition: Value, then: Value, otherwise: Value) -> Value:
    alike = then.dtype == otherwise.dtype
    site.expect(condition.dtype == BOOLEAN and alike, condition, then, otherwise)
    return choose(condition, then, otherwise)


@translates({"fill_null": "fill_null", "coalesce": "coalesce"}, "all")
def _coalesce(site: Site, first: Value, *others: Value) -> Value:
    site.expect(all(other.dtype == first.dtype for other in others), first, *others)
    return reduce(fill_null, others, first)


@translates(
    {"fill_null_with_strategy": 'fill_null(strategy="zero" or "one")'},
    "Boolean, integers, floats, Decimal",
)
def _fill_with_strategy(site: Site, strategy: str, limit: int | None, value: Value) -> Value:
    if strategy not in ("zero", "one") or limit is not None:
        raise Refusal(f"fill_null with the strategy {strategy} is not supported")
    site.expect(value.dtype.is_numeric() or value.dtype == BOOLEAN, value)
    stored = 10 ** scale(value.dtype) if strategy == "one" else 0
    site.expect(not value.dtype.is_decimal() or stored in integer_range(value.dtype), value)
    return fill_null(value, literal(stored, value.dtype))


@translates({"repeat": "repeat"}, "a literal, once for each row")
def _repeat(site: Site, value: Value, times: Value) -> Value:
    if value.level != Level.SCALAR or (times.op, times.function) != ("aggregate", "len"):
        raise Refusal("repeat is supported only for a literal and the number of rows")
    return at_level(value, Level.ROW)


@translates({"rechunk": ""}, "all")
def _rechunk(site: Site, value: Value) -> Value:
    return value


@translates({"set_sorted": "set_sorted"}, "all")
def _set_sorted(site: Site, descending: bool, nulls_last: bool, value: Value) -> Value:
    return value
