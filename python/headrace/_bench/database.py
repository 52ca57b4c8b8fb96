"""What a query is given."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import polars as pl


@dataclass(frozen=True)
class Database:
    scan: Callable[[str], pl.LazyFrame]
    scale_factor: float
