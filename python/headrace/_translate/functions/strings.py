"""Searches in strings, and parts of them."""

from __future__ import annotations

import polars as pl

from headrace._translate.dtypes import INT64, UINT64, is_integer
from headrace._translate.functions.casts import STRICT, cast
from headrace._translate.regex import compile_pattern
from headrace._translate.registry import Site, translates
from headrace._translate.step import Refusal
from headrace._translate.value import Value, at_level, call, literal, predicate

_REGEX_SYNTAX = frozenset(rb"\.+*?()|[]{}^$")
_AFFIXES = {"StringFunction.StartsWith": "starts_with", "StringFunction.EndsWith": "ends_with"}
_ENDS = {"StringFunction.Head": "head", "StringFunction.Tail": "tail"}


@translates({name: f"str.{function}" for name, function in _AFFIXES.items()}, "String")
def _has_affix(site: Site, text: Value, part: Value) -> Value:
    _expect_strings(site, text, part)
    return predicate(_AFFIXES[site.name], text, part)


@translates(
    {"StringFunction.Contains": "str.contains"},
    "String; a regular expression must be a literal",
)
def _contains(site: Site, is_literal: bool, strict: bool, text: Value, pattern: Value) -> Value:
    _expect_strings(site, text, pattern)
    plain = pattern.op == "literal" and _REGEX_SYNTAX.isdisjoint(b"".join(pattern.stored))
    if is_literal or plain:
        return predicate("contains", text, pattern)
    if pattern.op != "literal":
        raise Refusal("regular expressions must be literals")
    table = compile_pattern(pattern.stored[0].decode())
    if table is not None:
        return predicate("matches", text, at_level(literal(table, pl.Binary()), pattern.level))
    if strict:  # Polars raises its error even if no row reaches the expression.
        raise Refusal("a regular expression is not valid")
    return predicate("contains", text, at_level(literal(None, pl.String()), pattern.level))


@translates({"StringFunction.Slice": "str.slice"}, "String")
def _slice(site: Site, text: Value, offset: Value, length: Value) -> Value:
    _expect_strings(site, text)
    return call(
        "slice", text.dtype, text, _count(site, offset, INT64), _count(site, length, UINT64)
    )


@translates({name: f"str.{function}" for name, function in _ENDS.items()}, "String")
def _head_or_tail(site: Site, text: Value, count: Value) -> Value:
    _expect_strings(site, text)
    return call(_ENDS[site.name], text.dtype, text, _count(site, count, INT64))


@translates({"StringFunction.LenBytes": "str.len_bytes"}, "String")
def _len_bytes(site: Site, text: Value) -> Value:
    _expect_strings(site, text)
    return call("length_in_bytes", pl.UInt32(), text)


@translates({"StringFunction.LenChars": "str.len_chars"}, "String")
def _len_chars(site: Site, text: Value) -> Value:
    _expect_strings(site, text)
    return call("length_in_characters", pl.UInt32(), text)


def _expect_strings(site: Site, *values: Value) -> None:
    site.expect(all(isinstance(value.dtype, pl.String) for value in values), *values)


def _count(site: Site, value: Value, dtype: pl.DataType) -> Value:
    site.expect(is_integer(value.dtype) or isinstance(value.dtype, pl.Null), value)
    return cast(value, dtype, STRICT)
