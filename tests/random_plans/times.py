"""Time zones, windows in time, and the operators that merge sorted inputs."""

import polars as pl

from random_plans.builder import ALL, operation

_CLOSED = ["left", "right", "both", "none"]
_ZONE = "Europe/Berlin"
# Each takes a moment in that zone.
_CALENDAR = [
    lambda x: x.dt.truncate("1d").dt.offset_by("-1mo"),
    lambda x: x.dt.round("2h").dt.replace_time_zone(None),
    lambda x: x.dt.convert_time_zone("Asia/Kathmandu").dt.hour(),
    lambda x: pl.date_ranges(x.dt.date(), x.dt.month_end().dt.date(), "1w"),
]
# Each takes the index and a value.
_AGGREGATES = [
    lambda index, x: [x.sum(), x.count()],
    lambda index, x: [x.first(), index.median()],
    lambda index, x: [x.n_unique(), index.max()],
]


def small(x):
    """Any number as one of a few Int64s, or null."""
    return x.cast(pl.Int64, strict=False) % 200


def _along_an_index(b, node, name):
    """The theme's key and value, in the order of a new column."""
    key, value = b.column_of(node, b.theme.key), b.column_of(node, b.theme.value)
    node = b.in_order(b.rename(b.select(node, [key, value]), {key: "k", value: "v"}))
    index = small(pl.col("v")).fill_null(7).alias(name)
    node = b.call(node, "with_columns", index, ordered=ALL)
    return b.call(node, "sort", name, maintain_order=True, ordered=ALL)


@operation(1, family="row by row")
def add_zoned_time(b, node):
    number = small(pl.col(b.column_of(node, b.theme.value)))
    start = b.rng.choice([1_616_800_000, 1_635_500_000])  # Before the clocks change.
    moment = ((number * 1500 + start) * 10**6).cast(pl.Datetime("us", "UTC"))
    value = b.theme.choice("calendar", _CALENDAR)(moment.dt.convert_time_zone(_ZONE))
    ordered = ALL if node.is_ordered else node.ordered
    return b.call(node, "with_columns", value.alias(b.new_name("c")), ordered=ordered)


def aggregate_windows(query, method, index, aggregates, **options):
    return getattr(query, method)(index, **options).agg(aggregates)


def _in_windows(b, node, method, **options):
    index = b.new_name("c")
    node = _along_an_index(b, node, index)
    aggregates = b.theme.choice("aggregates of windows", _AGGREGATES)(pl.col(index), pl.col("v"))
    by = b.rng.choice([None, "k"])
    return b.call(
        node,
        "pipe",
        aggregate_windows,
        method,
        index,
        [each.alias(b.new_name("c")) for each in aggregates],
        period=f"{b.rng.choice([1, 4, 9, 60, 500])}i",
        closed=b.rng.choice(_CLOSED),
        group_by=by,
        ordered=() if by and b.theme.key == pl.Categorical else ALL,
        **options,
    )


@operation(2, family="groups")
def group_by_dynamic(b, node):
    every, offset = b.rng.choice(["1i", "4i", "25i"]), b.rng.choice(["3i", "-50i"])
    label = b.theme.choice("label", ["left", "right", "datapoint"])
    return _in_windows(b, node, "group_by_dynamic", every=every, offset=offset, label=label)


@operation(2, family="groups")
def rolling(b, node):
    return _in_windows(b, node, "rolling", offset=b.rng.choice([None, None, "-2i", "5i"]))


@operation(2, family="row by row")
def join_as_of(b, node):
    index = b.new_name("c")
    left, right = (_along_an_index(b, side, index) for side in (node, b.other_input()))
    return b.call(
        left,
        "join_asof",
        right,
        on=index,
        by=b.rng.choice([None, "k"]),
        strategy=b.theme.choice("strategy", ["backward", "forward", "nearest"]),
        allow_exact_matches=b.chance(0.7),
        check_sortedness=False,
        suffix=b.new_name("_"),
        ordered=ALL,
    )


@operation(1, family="row by row")
def merge_sorted(b, node):
    index = b.new_name("c")
    left, right = (_along_an_index(b, side, index) for side in (node, b.other_input()))
    return b.call(left, "merge_sorted", right, index, maintain_order=True, ordered=ALL)
