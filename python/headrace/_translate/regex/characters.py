"""Sets of characters, as the ascending code points at which membership changes.

So `(48, 58)` holds the digits. No text has surrogates, and a set may or may not hold them.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator

Characters = tuple[int, ...]

END = 0x110000
EVERY: Characters = (0, END)
ASCII: Characters = (0, 0x80)


def span(first: str, last: str) -> Characters:
    return ord(first), ord(last) + 1


def spans(ends: str) -> Characters:
    """`ends` is the first and the last character of each range."""
    return union(map(span, ends[::2], ends[1::2]))


def ranges(characters: Characters) -> Iterator[tuple[int, int]]:
    """Each range's first code point, and the one after its last."""
    return zip(characters[::2], characters[1::2], strict=True)


def union(sets: Iterable[Characters]) -> Characters:
    edges: list[int] = []
    for start, stop in sorted(pair for characters in sets for pair in ranges(characters)):
        if edges and start <= edges[-1]:
            edges[-1] = max(edges[-1], stop)
        else:
            edges += (start, stop)
    return tuple(edges)


def symmetric_difference(a: Characters, b: Characters) -> Characters:
    return tuple(sorted(set(a) ^ set(b)))


def complement(characters: Characters) -> Characters:
    return symmetric_difference(characters, EVERY)


def difference(a: Characters, b: Characters) -> Characters:
    return symmetric_difference(union((a, b)), b)


def intersection(a: Characters, b: Characters) -> Characters:
    return difference(a, complement(b))


ASCII_CLASSES = {
    "alnum": spans("09AZaz"),
    "alpha": spans("AZaz"),
    "ascii": ASCII,
    "blank": spans("\t\t  "),
    "cntrl": spans("\x00\x1f\x7f\x7f"),
    "digit": spans("09"),
    "graph": spans("!~"),
    "lower": spans("az"),
    "print": spans(" ~"),
    "punct": spans("!/:@[`{~"),
    "space": spans("\t\r  "),
    "upper": spans("AZ"),
    "word": spans("09AZ__az"),
    "xdigit": spans("09AFaf"),
}
