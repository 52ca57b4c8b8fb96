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


class Refusal(Exception):
    """Says why the node being translated must run in Polars."""


@dataclass
class Step:
    """The first operation takes the node's inputs, and each later one the operation before it."""

    operations: list[Struct]
    frame: pl.DataFrame | None = None  # What a leading frame_scan reads.
    computes: bool = True  # False if rows are only picked or passed on.
