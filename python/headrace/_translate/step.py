"""What one node of Polars' IR becomes, whatever its inputs are."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import polars as pl

# Polars' NodeTraverser and the views that it hands out, which have no stable public types.
Visitor = Any
View = Any

# A dict that mirrors one of the engine's structs.
Struct = dict[str, Any]

# The walker raises many types, and may panic, for what it cannot show.
WALKER_ERRORS = (Exception, pl.exceptions.PanicException)


class Refusal(Exception):
    """Says why the node being translated must run in Polars."""


@dataclass
class Step:
    """The first operation takes the node's inputs, and each later one the operation before it."""

    operations: list[Struct]
    frame: pl.DataFrame | None = None  # What a leading frame_scan reads.
    computes: bool = True  # False if rows are only picked or passed on.
    single_row: bool = False  # True if there cannot be more than one row.


def slice_operation(offset: int, length: int) -> Struct:
    return {"slice": row_slice(offset, length)}


def row_slice(offset: int, length: int) -> Struct:
    """Polars writes "to the end" as the largest row index, though a stream can be longer."""
    most = 2**62
    to_the_end = length == 2**32 - 1 and pl.get_index_type() == pl.UInt32
    return {
        "offset": max(-most, min(offset, most - 1)),
        "length": most if to_the_end else min(length, most),
    }
