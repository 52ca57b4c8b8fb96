"""Joins of every kind, with every option."""

import operator

import polars as pl

from random_plans.builder import ALL, Unsuitable, operation
from support.engines import POLARS_2

_MOST_PAIRS = 1_000_000
_KINDS = ["inner", "inner", "left", "right", "full", "semi", "anti"]
_ORDERS = ["none", "none", "none", "left", "right", "left_right", "right_left"]
_INEQUALITIES = [operator.lt, operator.le, operator.gt, operator.ge]


def _inputs(b, node):
    other = b.other_input()
    if node.height * other.height > _MOST_PAIRS:
        raise Unsuitable
    return (node, other) if b.chance(0.5) else (other, node)


def _key_pairs(b, left, right, most, types=None):
    """No column is in two pairs."""
    pairs = [
        (x, y)
        for x in left.columns
        for y in right.columns
        if left.schema[x] == right.schema[y] and (types is None or left.schema[x] in types)
    ]
    chosen = []
    while pairs and len(chosen) < most:
        x, y = b.rng.choice(pairs)
        chosen.append((x, y))
        pairs = [pair for pair in pairs if pair[0] != x and pair[1] != y]
    if not chosen:
        raise Unsuitable
    return [x for x, _ in chosen], [y for _, y in chosen]


def _ordered_after(left, right, how, order):
    if how in ("semi", "anti"):
        return left.ordered if order.startswith("left") else ()
    # Polars 1's engines put the unmatched rows of the second input in different orders.
    is_defined = POLARS_2 or how not in ("full", order.partition("_")[2])
    if "_" in order and left.is_ordered and right.is_ordered and is_defined:
        return ALL
    return left.ordered if order.startswith("left") and how in ("inner", "left", "cross") else ()


def _join(b, left, right, how, **options):
    order = b.rng.choice(_ORDERS)
    if "_" in order and b.chance(0.7):
        left, right = b.in_order(left), b.in_order(right)
    suffix = b.new_name("_")
    ordered = _ordered_after(left, right, how, order)
    if not ordered and order.startswith("right") and how in ("inner", "right", "cross"):
        ordered = [name + suffix if name in left.schema else name for name in right.ordered]
    return b.call(
        left,
        "join",
        right,
        how=how,
        suffix=suffix,
        maintain_order=order,
        ordered=ordered,
        **options,
    )


def _equi_join(b, left, right, how, left_on, right_on, coalesce, **options):
    options = {"nulls_equal": b.chance(0.3), "coalesce": coalesce} | options
    return _join(b, left, right, how, left_on=left_on, right_on=right_on, **options)


@operation(26)
def join_on_columns(b, node):
    left, right = _inputs(b, node)
    how = b.rng.choice(_KINDS)
    keys = _key_pairs(b, left, right, b.rng.choice([1, 1, 1, 2, 2, 3]))
    coalesce = b.rng.choice([None, False] if how == "full" else [None, None, False, True])
    return _equi_join(b, left, right, how, *keys, coalesce)


@operation(6)
def join_that_validates(b, node):
    """Headrace tells this join from the others by its keys' names, and falls back if in doubt."""
    left, right = _inputs(b, node)
    left_on, right_on = _key_pairs(b, left, right, 3)
    names = [b.new_name("key") for _ in left_on]
    left = b.rename(left, dict(zip(left_on, names, strict=True)))
    right = b.rename(right, dict(zip(right_on, names, strict=True)))
    # No full joins: Polars settles some of those, as tests/operators shows.
    how, rule = b.rng.choice(["inner", "left"]), b.rng.choice(["1:1", "1:m", "m:1"])
    # Polars skips the check in an inner join on several keys if an input is empty.
    if how == "inner" and len(names) > 1 and min(left.height, right.height) == 0:
        raise Unsuitable
    joined = _equi_join(
        b, left, right, how, names, names, None, validate=rule, nulls_equal=b.chance(0.3)
    )
    b.commit_to("joins", "may validate")
    if joined.height is None:
        return joined
    return b.rename(joined, {x: b.new_name("c") for x in joined.columns if x.startswith("key")})


@operation(1, family="row by row")
def full_join_that_coalesces(b, node):
    left, right = _inputs(b, node)
    return _equi_join(b, left, right, "full", *_key_pairs(b, left, right, 1, [b.theme.key]), True)


@operation(2, family="row by row")
def join_on_expressions(b, node):
    b.commit_to("joins", "need no named keys")
    left, right = _inputs(b, node)
    keys = [b.column_of(side, b.theme.key) for side in (left, right)]
    for side in b.some([0, 1], 2):
        keys[side] = b.apply(b.theme.key_expression, keys[side], b.theme.key)
    return _equi_join(b, left, right, b.rng.choice(_KINDS), keys[:1], keys[1:], None)


@operation(1, family="row by row")
def join_integers_of_two_widths(b, node):
    if not b.theme.value.is_integer():
        raise Unsuitable
    left, right = _inputs(b, node)
    keys = [[b.column_of(side, b.theme.value)] for side in (left, right)]
    narrow = pl.col(keys[1]).cast(pl.Int8, strict=False)
    right = b.call(right, "with_columns", narrow, ordered=right.ordered)
    return _equi_join(b, left, right, b.rng.choice(_KINDS), *keys, False)


@operation(3)
def cross_join(b, node):
    b.commit_to("joins", "need no named keys")
    return _join(b, *_inputs(b, node), "cross")


def _join_where(b, node, make_conditions):
    b.commit_to("joins", "need no named keys")
    left, right = _inputs(b, node)
    suffix = b.new_name("_")

    def pair(types=None):
        (x,), (y,) = _key_pairs(b, left, right, 1, types)
        return pl.col(x), pl.col(y + suffix if y in left.schema else y)

    return b.call(left, "join_where", right, *make_conditions(pair), suffix=suffix)


@operation(2, family="row by row")
def join_on_an_inequality(b, node):
    """Polars makes a filter of some types' conditions, so the types are the theme's."""
    compare = b.rng.choice(_INEQUALITIES)
    return _join_where(b, node, lambda pair: [compare(*pair([b.theme.key, b.theme.value]))])


@operation(2, family="row by row")
def join_on_two_conditions(b, node):
    first = b.theme.choice("first condition", [operator.eq, operator.lt])
    return _join_where(
        b, node, lambda pair: [first(*pair([b.theme.key])), operator.ge(*pair([b.theme.value]))]
    )
