"""Estimates how much of its input a running query has read."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import polars as pl
from polars.exceptions import PanicException, PolarsError

from headrace import _core
from headrace._translate import Translation

_SAMPLED_FILES = 8
_MOST_SHARE = 0.99


@dataclass(frozen=True)
class InputSize:
    """Zero stands for unknown. Text is measured in bytes, since its rows are not known ahead."""

    rows: float = 0
    text_bytes: float = 0

    @staticmethod
    def of(translation: Translation) -> InputSize:
        if translation.sources or translation.remote:
            return InputSize()
        operations = [node["operation"] for node in translation.plan["nodes"]]
        frames, parquet, text = (
            [operation[name] for operation in operations if name in operation]
            for name in ("frame_scan", "parquet_scan", "text_scan")
        )
        try:
            if not text:
                rows = sum(_total(_parquet_rows, scan["paths"]) for scan in parquet)
                return InputSize(rows=rows + sum(scan["rows"] for scan in frames))
            if not parquet:
                sizes = (_total(os.path.getsize, scan["paths"]) for scan in text)
                return InputSize(text_bytes=sum(sizes))
        except (OSError, ValueError, PolarsError, PanicException):
            pass  # The query itself says what is wrong with a file.
        return InputSize()

    def share_read(self, metrics: _core.Metrics) -> float | None:
        if self.text_bytes:
            return min(metrics["bytes_read"] / self.text_bytes, _MOST_SHARE)
        if not self.rows:
            return None
        # A pruned row group is taken to be as large as those that were read.
        with_pruned = 1 + metrics["row_groups_pruned"] / max(metrics["row_groups_read"], 1)
        return min(rows_scanned(metrics) * with_pruned / self.rows, _MOST_SHARE)


def rows_scanned(metrics: _core.Metrics) -> int:
    return (
        sum(one["rows_out"] for one in metrics["operators"] if one["name"].endswith("_scan"))
        + metrics["rows_skipped_by_page_indexes"]
        + metrics["rows_dropped_by_predicates"]
        + metrics["rows_dropped_by_join_filters"]
    )


def _total(size_of: Callable[[str], int], paths: Sequence[str | bytes]) -> float:
    sample = paths[:: len(paths) // _SAMPLED_FILES + 1]
    return sum(size_of(os.fsdecode(path)) for path in sample) * len(paths) / max(len(sample), 1)


def _parquet_rows(path: str) -> int:
    count = pl.scan_parquet(path, glob=False).select(pl.len())
    return int(count.collect(engine="in-memory").item())
