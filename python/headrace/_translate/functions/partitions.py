"""`over`, which evaluates an expression in groups of its own."""

from __future__ import annotations

from collections.abc import Sequence

from headrace._translate.dtypes import INT64
from headrace._translate.step import Refusal
from headrace._translate.value import Key, Level, Value, aggregate, length_of, predicate
from headrace._translate.windows import filtered, partitioned, position, sorted_by, within


def over(body: Value, keys: Sequence[Value], order: Sequence[Key], mapping: str) -> Value:
    """With the mapping "join", the body has been made a list."""
    if mapping not in ("groups_to_rows", "join", "explode"):
        raise Refusal(f"the mapping strategy {mapping} is not known")
    if mapping == "join" and body.level != Level.GROUP:
        raise Refusal("the mapping strategy join is supported only for aggregates and lists")
    if body.level == Level.SCALAR and mapping == "explode":
        raise Refusal("the mapping strategy explode is not supported for a literal")
    keys = [key for key in keys if key.level != Level.SCALAR or key.fallible]
    result = partitioned(body, keys, order)
    return _group_after_group(result, body, keys, order) if mapping == "explode" else result


def _group_after_group(
    result: Value, body: Value, keys: Sequence[Value], order: Sequence[Key]
) -> Value:
    if body.level == Level.ROW and (body.exists is not None or length_of(body.rows) is not None):
        raise Refusal("the mapping strategy explode is not supported where lengths change")
    place = position(result)
    first = within(lambda p: aggregate("first", INT64, p), place, by=keys, order=order)
    if body.level == Level.GROUP:
        return filtered(result, predicate("equal", place, first))
    return sorted_by(result, Key(first), *order)
