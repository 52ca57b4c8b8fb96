"""Operations that make new strings, which later ones then sort, join and spill."""

import polars as pl

from random_plans.builder import ALL, operation

# Each takes a column of numbers as text.
_EDITS = [
    lambda x: pl.concat_str(x, pl.lit("é"), x, separator=" - ", ignore_nulls=True).str.reverse(),
    lambda x: x.str.pad_start(40, "é").str.to_uppercase(),
    lambda x: x.str.replace_all(r"(\d)(\d)", "$2 and $1"),
    lambda x: x.str.zfill(14).str.strip_chars_end("05"),
]


@operation(1, family="row by row")
def add_text(b, node):
    number = pl.col(b.column_of(node, b.theme.value))
    if b.theme.value.is_float():
        number = number.abs()  # Text would tell the two zeros apart.
    text = b.theme.choice("edit", _EDITS)(number.cast(pl.String)).alias(b.new_name("c"))
    return b.call(node, "with_columns", text, ordered=ALL if node.is_ordered else node.ordered)
