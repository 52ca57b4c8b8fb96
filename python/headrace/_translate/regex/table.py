"""Lays an automaton out as `row::Automaton` reads it."""

from __future__ import annotations

import struct
from operator import itemgetter

from headrace._translate.regex.automaton import END_OF_TEXT, Automaton
from headrace._translate.regex.characters import END
from headrace._translate.step import Refusal

_ASCII_COLUMNS = 128
_COLUMN_BITS = 11


def encode_table(automaton: Automaton) -> bytes:
    ascii_symbols: list[int] = []
    columns = {END_OF_TEXT: _ASCII_COLUMNS}
    ranges: list[int] = []
    stops = [start for start, _ in automaton.symbols[1:]] + [END]
    for (start, symbol), stop in zip(automaton.symbols, stops, strict=True):
        if start < _ASCII_COLUMNS:
            ascii_symbols += [symbol] * (min(stop, _ASCII_COLUMNS) - start)
        if stop > _ASCII_COLUMNS:
            column = columns.setdefault(symbol, _ASCII_COLUMNS + len(columns))
            ranges.append(start << _COLUMN_BITS | column)
    width = _ASCII_COLUMNS + len(columns)
    if width > 1 << _COLUMN_BITS:
        raise Refusal("a regular expression tells too many kinds of character apart")
    spread = itemgetter(*ascii_symbols, *columns)
    pack_row = struct.Struct(f"<{width}H").pack
    head = struct.pack(f"<{2 + len(ranges)}I", width, len(ranges), *ranges)
    return head + b"".join(pack_row(*spread(row)) for row in automaton.transitions)
