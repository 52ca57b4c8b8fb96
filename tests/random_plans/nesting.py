"""Operations that make nested columns, which later steps then sort, carry and take apart again."""

import polars as pl

from random_plans.builder import ALL, operation


def _key_and_value(b, node):
    key, value = b.column_of(node, b.theme.key), b.column_of(node, b.theme.value)
    return b.in_order(b.select(node, [key, value])), key, value


def collect_lists(query, key, values):
    return query.group_by(key, maintain_order=True).agg(values)


@operation(2, family="groups")
def implode(b, node):
    node, key, value = _key_and_value(b, node)
    name = b.new_name("c")
    node = b.call(node, "pipe", collect_lists, key, pl.col(value).alias(name), ordered=ALL)
    if b.chance(0.5):
        return node
    return b.call(node, "explode", name, empty_as_null=False, ordered=ALL)


@operation(1, family="row by row")
def pack_struct(b, node):
    node, key, value = _key_and_value(b, node)
    record = pl.struct(k=key, v=pl.concat_list(value, value)).alias(b.new_name("c"))
    return b.call(node, "with_columns", record, ordered=ALL)
