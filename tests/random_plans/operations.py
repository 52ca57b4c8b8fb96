"""The operations other than joins. Each says which of its columns come in a defined order."""

import polars as pl

from random_plans.builder import ALL, Unsuitable, operation
from support.engines import POLARS_2


def _same_order(node):
    return ALL if node.is_ordered else node.ordered


def _sort_options(b, keys, name):
    return {name: [b.chance(0.5) for _ in keys]}


def _length(b, node):
    return b.rng.choice([0, 1, 5, 32, 64, 256, node.height, b.rng.randint(0, node.height + 2)])


def _group_keys(b, node):
    keys = [b.column_of(node, b.theme.key)]
    has_two = b.theme.choice("two keys", [False, False, False, True])
    return [*keys, b.column_of(node, b.theme.value)] if has_two else keys


@operation(1, family="filters")
def filter_rows(b, node):
    predicate = b.apply(b.theme.predicate, b.column_of(node, b.theme.key), b.theme.key)
    return b.call(node, "filter", predicate, ordered=node.ordered)


@operation(2, family="row by row")
def add_column(b, node):
    value = b.apply(b.theme.projection, b.column_of(node, b.theme.value), b.theme.value)
    return b.call(node, "with_columns", value.alias(b.new_name("c")), ordered=_same_order(node))


@operation(3)
def pick_columns(b, node):
    return b.select(node, b.some(node.columns, len(node.schema)))


@operation(1)
def cache(b, node):
    return b.call(node, "cache", ordered=node.ordered)


@operation(1, family="row by row")
def number_rows(b, node):
    offset = b.rng.choice([0, 7])
    return b.call(b.in_order(node), "with_row_index", b.new_name("c"), offset, ordered=ALL)


@operation(6, family="groups")
def group_by(b, node):
    keys = _group_keys(b, node)
    value = b.theme.aggregate(pl.col(b.column_of(node, b.theme.value))).alias(b.new_name("c"))
    keeps_order = b.theme.choice("ordered groups", [False, False, False, True, True])
    if b.theme.aggregate_needs_order:
        node = b.in_order(node)
    return b.call(
        node,
        "pipe",
        group_and_aggregate,
        keys,
        [value, pl.len().alias(b.new_name("c"))] if len(keys) == 1 else [value],
        maintain_order=keeps_order,
        ordered=ALL if keeps_order and node.ordered >= set(keys) else (),
    )


def group_and_aggregate(query, keys, values, maintain_order):
    return query.group_by(keys, maintain_order=maintain_order).agg(values)


@operation(2, family="groups")
def reduce(b, node):
    if b.chance(0.5):
        value = pl.col(b.column_of(node, b.theme.key)).n_unique()
    else:
        value = b.theme.aggregate(pl.col(b.column_of(node, b.theme.value)))
        node = b.in_order(node) if b.theme.aggregate_needs_order else node
    return b.call(node, "select", value, ordered=ALL)


@operation(5, family="groups")
def unique(b, node):
    key, value = b.column_of(node, b.theme.key), b.column_of(node, b.theme.value)
    keep = b.theme.choice("keep", ["any", "any", "first", "first", "last", "none", "none"])
    if keep == "any":  # No other column would have one right value.
        node, subset = b.select(node, _group_keys(b, node)), None
    else:
        node, subset = b.select(node, [key, value]), [key]
        node = node if keep == "none" else b.in_order(node)
    keeps_order = b.theme.choice("ordered groups", [False, False, False, True, True])
    ordered = ALL if keeps_order and node.is_ordered else ()
    return b.call(node, "unique", subset, keep=keep, maintain_order=keeps_order, ordered=ordered)


@operation(6)
def sort(b, node):
    keys, is_stable = b.some(node.columns, 3), b.chance(0.5)
    options = _sort_options(b, keys, "descending") | _sort_options(b, keys, "nulls_last")
    ordered = ALL if is_stable and node.is_ordered else keys
    node = b.call(node, "sort", keys, maintain_order=is_stable, ordered=ordered, **options)
    return slice_rows(b, node) if b.chance(0.3) else node


@operation(3)
def top_k(b, node):
    """Any tied row may be chosen, so the columns that do not rank are dropped."""
    keys = b.some(node.columns, len(node.schema))
    method, options = b.rng.choice(["top_k", "bottom_k"]), _sort_options(b, keys, "reverse")
    return b.select(b.call(node, method, _length(b, node), by=keys, **options), keys)


@operation(4)
def slice_rows(b, node):
    if node.ordered and not node.is_ordered and b.chance(0.5):
        node = b.select(node, sorted(node.ordered))
    node, length = b.in_order(node), _length(b, node)
    if b.chance(0.5):
        return b.call(node, b.rng.choice(["head", "tail"]), length, ordered=ALL)
    offset = b.rng.randint(-node.height - 1, node.height + 1)
    return b.call(node, "slice", offset, length, ordered=ALL)


@operation(5)
def concat_rows(b, node):
    inputs = [node, *(b.other_input() for _ in range(b.rng.choice([1, 1, 2])))]
    names = [n for n in node.columns if all(x.schema.get(n) == node.schema[n] for x in inputs)]
    if not names:
        raise Unsuitable
    inputs = [x if x.columns == names else b.select(x, names) for x in inputs]
    b.rng.shuffle(inputs)
    return b.call(inputs, "concat", ordered=frozenset.intersection(*(x.ordered for x in inputs)))


@operation(1, family="row by row")
def unpivot(b, node):
    dtype = node.schema[b.rng.choice(node.columns)]
    on = b.some([name for name in node.columns if node.schema[name] == dtype], 3)
    index = [name for name in node.columns if name not in on and b.chance(0.5)]
    names = {"variable_name": b.new_name("c"), "value_name": b.new_name("c")}
    return b.call(node, "unpivot", on, index=index, **names)


@operation(1, family="row by row")
def gather(b, node):
    if not hasattr(pl.LazyFrame, "gather"):
        raise Unsuitable
    beyond = node.height + 2 * b.chance(0.5)
    rows = b.rng.choices([None, *range(-beyond, beyond)], k=_length(b, node))
    wanted = pl.LazyFrame({"rows": rows}, schema={"rows": pl.Int64})
    return b.call(b.in_order(node), "gather", wanted, null_on_oob=b.chance(0.7), ordered=ALL)


@operation(3)
def concat_columns(b, node):
    other = b.in_order(b.other_input())
    other = b.rename(other, {name: b.new_name("c") for name in other.columns})
    strict = {"how": "horizontal"} | ({} if POLARS_2 else {"strict": True})
    options = strict if b.chance(0.15) else {"how": "horizontal_extend"}
    return b.call([b.in_order(node), other], "concat", ordered=ALL, **options)
