"""Windows, and expressions that change length or order. A theme has one of each."""

import polars as pl

from random_plans.builder import ALL, operation
from random_plans.operations import group_and_aggregate
from random_plans.times import small

# These take a key and a value. None may fail, or round a float.
_WINDOWS = [
    lambda key, x, n: x.cum_max(),
    lambda key, x, n: key.shift(n),
    lambda key, x, n: key.rank("min"),
    lambda key, x, n: key.forward_fill(),
    lambda key, x, n: x.count(),
    lambda key, x, n: key.cum_count(reverse=True),
    lambda key, x, n: key.reverse(),
    lambda key, x, n: key.is_first_distinct(),
    lambda key, x, n: x.is_null().rolling_sum(3, center=True),
    lambda key, x, n: key.sort_by(x, maintain_order=True),
    lambda key, x, n: key.backward_fill(abs(n)),
    lambda key, x, n: small(x).rolling_median(40 + abs(n), min_samples=1),
    lambda key, x, n: small(x).rolling_sum_by(small(x) * n % 17, "3i"),
]
_AGGREGATES = [
    lambda key, x, n: x.drop_nulls().first(),
    lambda key, x, n: x.head(abs(n)).count(),
    lambda key, x, n: x.reverse().slice(n, 2).last(),
    lambda key, x, n: (x == x.max()).sum(),
    lambda key, x, n: small(x).median() + small(x).quantile(abs(n) / 300),
    lambda key, x, n: (small(x).var() > 31.4159) | (x > 1).all(),
    lambda key, x, n: x.arg_max() + key.arg_min(),
    lambda key, x, n: small(x).product() + small(x).mode().min(),
]


def _filled_in(b, node, topic, templates):
    key, value = b.column_of(node, b.theme.key), b.column_of(node, b.theme.value)
    offset = b.rng.choice([1, -1, 2, -3, 70, -300])
    return b.theme.choice(topic, templates)(pl.col(key), pl.col(value), offset)


@operation(3, family="row by row")
def add_window(b, node):
    window = _filled_in(b, node, "window", _WINDOWS)
    if b.theme.choice("partitioned", [False, True, True]):
        order = b.rng.choice([None, b.rng.choice(node.columns)])
        window = window.over(b.column_of(node, b.theme.value), order_by=order)
    return b.call(b.in_order(node), "with_columns", window.alias(b.new_name("c")), ordered=ALL)


@operation(3, family="groups")
def aggregate_in_steps(b, node):
    aggregate = _filled_in(b, node, "nested aggregate", _AGGREGATES).alias(b.new_name("c"))
    key, keeps_order = b.column_of(node, b.theme.key), b.chance(0.5)
    node, ordered = b.in_order(node), ALL if keeps_order else ()
    return b.call(
        node, "pipe", group_and_aggregate, [key], [aggregate], keeps_order, ordered=ordered
    )
