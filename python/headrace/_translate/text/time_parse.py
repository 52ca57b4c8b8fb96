"""Text as dates and times. What does not parse becomes null."""

from __future__ import annotations

import enum
import re
from collections import Counter

import polars as pl

from headrace._translate.dtypes import DATE, unit_digits
from headrace._translate.regex import compile_pattern
from headrace._translate.step import Refusal
from headrace._translate.text.time_items import (
    DOTTED_FRACTION,
    FRACTION,
    LITERAL,
    OFFSET,
    SPACE,
    Item,
    encode_items,
    items_of,
)
from headrace._translate.text.values import table
from headrace._translate.value import Value, call, only_if, predicate, require


class _Parsing(enum.IntFlag):
    """Mirrors `row::TimeParsing`."""

    TRIES_FIXED_WIDTHS = 1
    SEARCHES_TEXT = 2
    GIVES_DAYS = 4
    GIVES_TIME_OF_DAY = 8
    APPLIES_OFFSET = 16
    HAS_ALL_PARTS = 32


# Polars replaces these in the format's text before it looks at it.
_SHORTHANDS = {
    "%D": "%m/%d/%y",
    "%R": "%H:%M",
    "%T": "%H:%M:%S",
    "%X": "%H:%M:%S",
    "%F": "%Y-%m-%d",
}
_OF_FIXED_WIDTHS = re.compile(r"(?:%[YymdbBHMS]|%[369]f|[^%])*")
_WITH_OFFSET = re.compile(r"%:{0,3}z|%#z|^%\+\Z")
_RFC_3339 = [*items_of("%Y -%m -%d"), Item("T"), *items_of("%H :%M :%S%.f"), Item(OFFSET, ord("+"))]
_FIELDS = {
    code: field
    for field, codes in {
        "year": "Yy",
        "month": "mbB",
        "day": "d",
        "ordinal": "j",
        "weekday": "aAuw",
        "hour": "HI",
        "half": "pP",
        "minute": "M",
        "second": "S",
        "fraction": "f" + FRACTION + DOTTED_FRACTION,
        "offset": OFFSET,
        "timestamp": "s",
    }.items()
    for code in codes
}
_TIME_FIELDS = {"hour", "half", "minute", "second", "fraction"}
_ISO_SHAPE = (
    r"^[0-9]{4}[-/.][0-9]{2}[-/.][0-9]{2}"
    r"([T ][0-9]{2}:[0-9]{2}(:[0-9]{2}(\.[0-9]{1,9})?)?)?$"
)
_UNUSUAL = "a date or time without a format is not in the ISO order"


def has_offset(pattern: str) -> bool:
    return _WITH_OFFSET.search(pattern) is not None


def parsed_time(text: Value, dtype: pl.DataType, pattern: str, exact: bool) -> Value:
    """A Datetime is in UTC if the format `has_offset`, and otherwise as the text shows it."""
    parsing = _Parsing(0) if exact else _Parsing.SEARCHES_TEXT
    if exact and not isinstance(dtype, pl.Time):
        for shorthand, meaning in _SHORTHANDS.items():
            pattern = pattern.replace(shorthand, meaning)
        if _OF_FIXED_WIDTHS.fullmatch(pattern):
            parsing |= _Parsing.TRIES_FIXED_WIDTHS
    return _parsed(text, dtype, [pattern], parsing)


def parsed_plain_date(text: Value) -> Value:
    return _parsed(text, DATE, ["%Y -%m -%d "])


def inferred_time(text: Value, dtype: pl.DataType, allows_nulls: bool) -> Value:
    """Polars infers a format from the first rows. The answer is the same whichever come first if
    all are in the ISO order; at any other, Polars reruns the query."""
    dates = [f"%Y{mark}%m{mark}%d" for mark in "-/."]
    if isinstance(dtype, pl.Time):
        result = _parsed(text, dtype, ["%T%.f"])
    elif isinstance(dtype, pl.Datetime):
        times = [f"{mark}{time}" for time in ("%T%.f", "%R") for mark in " T"]
        result = _parsed(text, dtype, [date + time for date in dates for time in [*times, ""]])
        shape = compile_pattern(_ISO_SHAPE)
        assert shape is not None
        result = only_if(result, predicate("matches", text, table(shape)))
    else:
        day_first = _parsed(text, dtype, [f"%d{mark}%m{mark}%Y" for mark in "-/."])
        plain = only_if(text, predicate("is_null", day_first))
        result = _parsed(require(text, plain, "unsupported", _UNUSUAL), dtype, dates)
        if allows_nulls:
            return result
    return require(text, result, "unsupported", _UNUSUAL)


def _parsed(text: Value, dtype: pl.DataType, patterns: list[str], parsing: int = 0) -> Value:
    formats = b"".join(_encoded(pattern, dtype, _Parsing(parsing)) for pattern in patterns)
    return call("parse_time", dtype, text, table(formats), parameters=(unit_digits(dtype),))


def _encoded(pattern: str, dtype: pl.DataType, parsing: _Parsing) -> bytes:
    items = [x for item in items_of(pattern) for x in (_RFC_3339 if item.code == "+" else [item])]
    fields = _fields_of(items)
    if fields is None:
        raise Refusal(f"parsing with the format {pattern!r} is not supported")
    has_date = {"year", "month", "day"} <= fields or {"year", "ordinal"} <= fields
    has_time = {"hour", "minute"} <= fields and ("second" in fields or "fraction" not in fields)
    if isinstance(dtype, pl.Date):
        parsing, is_whole = parsing | _Parsing.GIVES_DAYS, has_date
    elif isinstance(dtype, pl.Time):
        parsing, is_whole = parsing | _Parsing.GIVES_TIME_OF_DAY, has_time
    elif has_offset(pattern):
        parsing |= _Parsing.APPLIES_OFFSET
        is_whole = "offset" in fields and ("timestamp" in fields or (has_date and has_time))
    else:
        is_whole = "timestamp" in fields or has_date
        if has_date and not has_time and fields & _TIME_FIELDS:
            raise Refusal(f"the format {pattern!r} has only a part of a time")
    if is_whole:
        parsing |= _Parsing.HAS_ALL_PARTS
    return encode_items([Item("|", parsing), *items])


def _fields_of(items: list[Item]) -> set[str] | None:
    """None if some are not known, or would have to be checked against each other."""
    codes = [item.code for item in items if item.code not in (LITERAL, SPACE, "Z", "T")]
    counts = Counter(_FIELDS.get(code, "") for code in codes)
    fields = set(counts)
    if (
        "" in fields
        or max(counts.values(), default=0) > 1
        or ("I" in codes) != ("half" in fields)
        or ("ordinal" in fields and fields & {"month", "day"})
        or ("timestamp" in fields and fields - {"timestamp", "fraction", "offset"})
    ):
        return None
    return fields
