"""Expressions that leave rows out. Only an aggregate, or a `select` of their own, takes them."""

from __future__ import annotations

from dataclasses import replace

from headrace._translate.dtypes import BOOLEAN
from headrace._translate.registry import Site, translates
from headrace._translate.step import Refusal
from headrace._translate.value import Level, Value, predicate

_FILTERED = "all, inside an aggregate other than `first` and `last`, or alone in a `select`"


@translates({"Filter": "filter"}, _FILTERED)
def _filter(site: Site, value: Value, condition: Value) -> Value:
    site.expect(condition.dtype == BOOLEAN, value, condition)
    if value.level != Level.ROW or condition.level != Level.ROW:
        raise Refusal("filter needs a value and a condition for each row")
    if condition.exists is not value.exists:
        raise Refusal("columns that are filtered differently are combined")
    if value.exists is not None:
        condition = predicate("both", value.exists, replace(condition, exists=None))
    return replace(value, exists=condition)


@translates({"drop_nulls": "drop_nulls"}, _FILTERED)
def _drop_nulls(site: Site, value: Value) -> Value:
    return _filter(site, value, predicate("is_not_null", value))


@translates({"unique": "unique"}, "all, before `len` or `count`, or alone in a `select`")
def _unique(site: Site, maintain_order: bool, value: Value) -> Value:
    if value.level != Level.ROW:
        raise Refusal("unique of a literal or of an aggregate is not supported")
    return Value(
        "unique",
        value.dtype,
        Level.ROW,
        parameters=(maintain_order,),
        arguments=(value,),
        exists=value.exists,
    )
