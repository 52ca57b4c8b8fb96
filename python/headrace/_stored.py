"""Converts columns that hold types that the engine stores as others, at any depth, and back."""

from __future__ import annotations

from collections.abc import Callable, Iterable

import polars as pl

from headrace._translate.dtypes import UINT128_BIAS, holds_map, without_maps

_Leaf = Callable[[pl.Expr, pl.DataType], pl.Expr]


def _is_converted(dtype: object) -> bool:
    if isinstance(dtype, pl.List | pl.Array):
        return _is_converted(dtype.inner)
    if isinstance(dtype, pl.Struct):
        return any(_is_converted(field.dtype) for field in dtype.fields)
    return isinstance(dtype, pl.Categorical | pl.Enum | pl.Float16 | pl.UInt128)


def to_stored(column: pl.Series) -> pl.Series:
    if holds_map(column.dtype):
        column = column.cast(without_maps(column.dtype))
    return _converted(column, column.dtype, _leaf_to_stored)


def export_columns(columns: Iterable[pl.Series]) -> list[object]:
    """A stream for each: to export a whole frame, Polars copies its chunks into one."""
    return [to_stored(column.alias("")).__arrow_c_stream__() for column in columns]


def from_stored(column: pl.Series, dtype: pl.DataType) -> pl.Series:
    if holds_map(dtype):
        return from_stored(column, without_maps(dtype)).cast(dtype)
    return _converted(column, dtype, _leaf_from_stored)


def _leaf_to_stored(x: pl.Expr, dtype: pl.DataType) -> pl.Expr:
    if isinstance(dtype, pl.UInt128):
        return x.cast(pl.Int128, wrap_numerical=True) ^ pl.lit(-UINT128_BIAS, pl.Int128)
    if isinstance(dtype, pl.Float16):
        return x.cast(pl.Float32)
    return x.to_physical() if isinstance(dtype, pl.Enum) else x.cast(pl.String)


def _leaf_from_stored(x: pl.Expr, dtype: pl.DataType) -> pl.Expr:
    if isinstance(dtype, pl.UInt128):
        return (x ^ pl.lit(-UINT128_BIAS, pl.Int128)).cast(dtype, wrap_numerical=True)
    return x.cat.to(dtype) if isinstance(dtype, pl.Enum) else x.cast(dtype)


def _converted(column: pl.Series, dtype: pl.DataType, leaf: _Leaf) -> pl.Series:
    if not _is_converted(dtype):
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
            if _is_converted(field.dtype)
        )
    assert isinstance(dtype, pl.DataType)
    return leaf(x, dtype)
