"""Converts columns that hold categories, at any depth, to what the engine stores and back."""

from __future__ import annotations

from collections.abc import Callable

import polars as pl

_Leaf = Callable[[pl.Expr, pl.Categorical | pl.Enum], pl.Expr]


def holds_categories(dtype: object) -> bool:
    if isinstance(dtype, pl.List | pl.Array):
        return holds_categories(dtype.inner)
    if isinstance(dtype, pl.Struct):
        return any(holds_categories(field.dtype) for field in dtype.fields)
    return isinstance(dtype, pl.Categorical | pl.Enum)


def to_stored(column: pl.Series) -> pl.Series:
    return _converted(
        column,
        column.dtype,
        lambda x, dtype: x.to_physical() if isinstance(dtype, pl.Enum) else x.cast(pl.String),
    )


def from_stored(column: pl.Series, dtype: pl.DataType) -> pl.Series:
    return _converted(
        column,
        dtype,
        lambda x, dtype: x.cat.to(dtype) if isinstance(dtype, pl.Enum) else x.cast(dtype),
    )


def _converted(column: pl.Series, dtype: pl.DataType, leaf: _Leaf) -> pl.Series:
    if not holds_categories(dtype):
        return column
    return column.to_frame().select(_at_leaves(pl.first(), dtype, leaf)).to_series()


def _at_leaves(x: pl.Expr, dtype: object, leaf: _Leaf) -> pl.Expr:
    if isinstance(dtype, pl.List):
        return x.list.eval(_at_leaves(pl.element(), dtype.inner, leaf))
    if isinstance(dtype, pl.Array):
        return x.arr.eval(_at_leaves(pl.element(), dtype.inner, leaf))
    if isinstance(dtype, pl.Struct):
        return x.struct.with_fields(
            _at_leaves(x.struct[index], field.dtype, leaf).alias(field.name)
            for index, field in enumerate(dtype.fields)
            if holds_categories(field.dtype)
        )
    assert isinstance(dtype, pl.Categorical | pl.Enum)
    return leaf(x, dtype)
