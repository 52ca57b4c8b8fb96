"""The tables of `row/text_unicode.hpp`. Each is found by asking Polars about every character, so
that it has Polars' version of Unicode."""

from __future__ import annotations

import functools
import struct
from collections.abc import Callable

import polars as pl

from headrace._translate.regex.characters import END

# Other code points are surrogates, private or unassigned. Only letters lie in the third range.
_VARIED = (range(0xD800), range(0xF900, 0x20000), range(0xE0000, 0xE1000))
_IDEOGRAPHS = range(0x20000, 0x40000)
_CHARACTER = pl.col("character")

_ACCENT, _JOINER, _PICTURE = "\u0301", "\u200d", "\U0001f600"
_CONSONANT, _LINKER = "\u0915", "\u094d"
_HANGUL_L, _HANGUL_V, _HANGUL_T = "\u1100", "\u1161", "\u11a8"


@functools.cache
def cases(convert: Callable[[pl.Expr], pl.Expr]) -> bytes:
    """What `convert` makes of each character alone."""
    converted = _characters(_VARIED).select("code", _CHARACTER, result=convert(_CHARACTER))
    changed = _collect(converted.filter(pl.col("result") != _CHARACTER)).select("code", "result")
    results = {code: result.encode() for code, result in changed.iter_rows()}
    starts = sorted({0, *results, *(code + 1 for code in results)})
    entries, offset = {}, 4 + 8 * len(starts)
    for start in starts:
        size = len(results.get(start, b""))
        entries[start] = size and offset << 8 | size
        offset += size
    return _table(entries) + b"".join(results.values())


def upper(text: pl.Expr) -> pl.Expr:
    return text.str.to_uppercase()


def lower(text: pl.Expr) -> pl.Expr:
    return text.str.to_lowercase()


def title(text: pl.Expr) -> pl.Expr:
    return text.str.to_titlecase()


@functools.cache
def letters() -> bytes:
    """Mirrors `row::LetterKind`."""
    cased = lower(_CHARACTER + "Σ").str.ends_with("ς")
    ignorable = lower("A" + _CHARACTER + "Σ").str.ends_with("ς") & ~cased
    alphabetic = title(_CHARACTER + "a").str.ends_with("a")
    return _table_of_bits([cased, ignorable, alphabetic], (*_VARIED[:2], _IDEOGRAPHS, _VARIED[2]))


@functools.cache
def graphemes() -> bytes:
    """Mirrors `row::GraphemeBreaks`."""

    def joins(before: str, after: str) -> pl.Expr:
        text = pl.concat_str(pl.lit(before), _CHARACTER, pl.lit(after))
        return text.str.reverse() == text

    attaches = joins("a", "") & joins("b", "")
    prepends = joins("", "a") & joins("", "b")

    def follows(first: str, second: str) -> pl.Expr:
        return joins(first + second, "") & ~attaches

    # Probes use two letters of a kind, since a palindrome would pass as one cluster.
    follows_l = follows(_HANGUL_L, "\u1101")
    follows_v = follows(_HANGUL_V, "\u1162")
    follows_t = follows(_HANGUL_T, "\u11a9")
    as_l = joins("", "\u1101\uac00") & ~prepends
    as_v = joins("", _HANGUL_V + _HANGUL_T) & ~prepends & ~as_l
    as_t = joins("", _HANGUL_T + "\u11a9") & ~prepends & ~as_v
    return _table_of_bits(
        [
            *[follows_l, follows_v, follows_t, as_l, as_v, as_t],
            ~joins("", _ACCENT + _JOINER),
            attaches,
            prepends,
            follows(_PICTURE + _ACCENT, _JOINER),
            joins(_PICTURE, _JOINER + "\U0001f601") & attaches,
            follows(_CONSONANT + _JOINER, _LINKER),
            joins(_CONSONANT, "\u0916") & attaches,
            joins(_CONSONANT + _LINKER, "\u0916") & attaches,
        ],
        _VARIED,
    )


def _table_of_bits(bits: list[pl.Expr], blocks: tuple[range, ...]) -> bytes:
    kind = pl.sum_horizontal(bit.cast(pl.UInt32) * (1 << at) for at, bit in enumerate(bits))
    kinds = _characters(blocks).select("code", kind=kind)
    differs = pl.col("kind").ne_missing(pl.col("kind").shift())
    changes = _collect(kinds.filter(differs | pl.col("code").is_in([b.start for b in blocks])))
    entries = {block.stop: 0 for block in blocks} | dict(changes.iter_rows()) | {END: 0}
    return _table(dict(sorted(entries.items())))


def _table(entries: dict[int, int]) -> bytes:
    """As `row::character_entry` reads it."""
    return struct.pack(f"<{1 + 2 * len(entries)}I", len(entries), *entries, *entries.values())


def _characters(blocks: tuple[range, ...]) -> pl.LazyFrame:
    codes = [code for block in blocks for code in block]
    return pl.LazyFrame({"code": codes, "character": list(map(chr, codes))})


def _collect(query: pl.LazyFrame) -> pl.DataFrame:
    return query.collect(engine="in-memory")
