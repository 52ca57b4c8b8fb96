"""`over`, which evaluates an expression in groups of its own."""

from __future__ import annotations

from collections.abc import Sequence

from headrace._translate.formulas import equal
from headrace._translate.step import Refusal
from headrace._translate.value import Key, Level, Value, length_of, literal
from headrace._translate.windows import appended, filtered, partitioned, size, ungrouped


def over(body: Value, keys: Sequence[Value], order: Sequence[Key], mapping: str) -> Value:
    """With the mapping "join", the body has been made a list."""
    if mapping not in ("groups_to_rows", "join", "explode"):
        raise Refusal(f"the mapping strategy {mapping} is not known")
    if body.level == Level.SCALAR and mapping != "groups_to_rows":
        raise Refusal(f"the mapping strategy {mapping} is not supported for a literal")
    keys = [key for key in keys if key.level != Level.SCALAR or key.fallible]
    if mapping != "explode":
        return partitioned(body, keys, order)
    if body.level == Level.ROW and (body.exists is not None or length_of(body.rows) is not None):
        is_empty = equal(size(body), 0)  # Such a partition gives one null.
        body = appended(body, filtered(literal(None, body.dtype), is_empty))
    return ungrouped(body, keys, order)
