"""Splits a format of the chrono library into the items that `row::TimeItem` describes."""

from __future__ import annotations

import re
from typing import NamedTuple

from headrace._translate.step import Refusal

LITERAL, SPACE, FRACTION, DOTTED_FRACTION, OFFSET = "=", " ", "n", ".", "z"
DATE_CODES = frozenset("YGCygqmdUWVwujbBaA")
TIME_CODES = frozenset("HIMSfpP") | {FRACTION, DOTTED_FRACTION}

_NUMBERS = "YGCygqmdUWVwujHIMSfs"
_PADDINGS = {"-": 0, "0": ord("0"), "_": ord(" ")}
_SYNONYMS = {"e": "%_d", "k": "%_H", "l": "%_I", "h": "%b"}
_COMPOUNDS = {
    "D": "%m/%d/%y",
    "x": "%m/%d/%y",
    "F": "%Y-%m-%d",
    "v": "%e-%b-%Y",
    "R": "%H:%M",
    "T": "%H:%M:%S",
    "X": "%H:%M:%S",
    "r": "%I:%M:%S %p",
    "c": "%a %b %e %T %Y",
    "n": "\n",
    "t": "\t",
}
_TOKEN = re.compile(r"%([-0_]?)(\.?[369]f|\.f|:{1,3}z|#z|.?)|.", re.DOTALL)


class Item(NamedTuple):
    code: str
    option: int = 0


def items_of(pattern: str) -> list[Item]:
    """`%Z` and `%+` are left as they are, since formatting and parsing differ on them."""
    items: list[Item] = []
    for token in _TOKEN.finditer(pattern):
        padding, directive = token.groups()
        if directive is None:
            is_space = token[0].isspace() and token[0] not in "\x1c\x1d\x1e\x1f"
            items += (Item(SPACE if is_space else LITERAL, byte) for byte in token[0].encode())
            continue
        found = _directive(directive)
        if padding and len(found) == 1 and found[0].code in _NUMBERS:
            found = [Item(found[0].code, _PADDINGS[padding])]
        elif padding or not found:
            raise Refusal(f"the format directive {token[0]!r} is not known")
        items += found
    return items


def _directive(name: str) -> list[Item]:
    if name == "s":
        return [Item(name)]
    if name in _SYNONYMS or name in _COMPOUNDS:
        return items_of((_SYNONYMS | _COMPOUNDS)[name])
    if name == "%":
        return [Item(LITERAL, ord(name))]
    if name.endswith("z"):
        return [Item(OFFSET, ord("#") if name == "#z" else name.count(":"))]
    if len(name) > 1:
        return [Item(DOTTED_FRACTION if name[0] == "." else FRACTION, int(name.strip(".f") or 0))]
    if name and name in _NUMBERS:
        return [Item(name, ord("0"))]
    return [Item(name)] if name and name in "bBaApPZ+" else []


def encode_items(items: list[Item]) -> bytes:
    return bytes(byte for item in items for byte in (ord(item.code), item.option))
