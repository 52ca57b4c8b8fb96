"""The automaton with which `row::WordMatcher` finds any of many words."""

from __future__ import annotations

import functools
import struct
from array import array

from headrace._translate.step import Refusal

MAX_TABLE_ENTRIES = 1 << 22
_ROOT = 1 + 256 // 4
_FACTS = 3  # A state's words before its successors.


@functools.lru_cache(maxsize=16)
def word_table(words: tuple[bytes, ...], ignores_ascii_case: bool, leftmost: bool) -> bytes:
    if b"" in words:
        raise Refusal("one of many patterns is empty")
    fold = bytes.lower if ignores_ascii_case else bytes
    words = tuple(map(fold, words))
    # UTF-8 leaves some bytes unused, so a column's number fits a byte.
    used = bytes(sorted(set(b"".join(words))))
    columns = bytes(used.find(byte) + 1 for byte in fold(bytes(range(256))))
    width = _FACTS + len(used) + 1

    children: list[dict[int, int]] = [{}]
    ends: dict[int, int] = {}
    for index, word in enumerate(words):
        node = 0
        for column in word.translate(columns):
            node = children[node].setdefault(column, len(children))
            if node == len(children):
                children.append({})
            if len(children) * width > MAX_TABLE_ENTRIES:
                raise Refusal("many patterns are too long in all")
        ends.setdefault(node, index)

    # Breadth first, each state starts as a copy of that of its longest proper suffix.
    table = array("I", [0, 0, 0, *[_ROOT] * (width - _FACTS)]) * len(children)
    pending = [(0, 0, 0)]
    for node, suffix, depth in pending:  # It grows meanwhile.
        row = table[suffix : suffix + width]
        row[0] = depth
        if node in ends:
            row[1], row[2] = depth, ends[node]
        for column, child in children[node].items():
            pending.append((child, row[_FACTS + column] - _ROOT, depth + 1))
            row[_FACTS + column] = _ROOT + child * width
        table[node * width : (node + 1) * width] = row
    return struct.pack("<I", leftmost) + columns + table.tobytes()
