"""What an engine tells about its last call."""

from __future__ import annotations

from dataclasses import dataclass, field

from headrace import _core
from headrace._sizes import format_bytes
from headrace._table import format_table


@dataclass(frozen=True)
class Fallback:
    """A node of Polars' plan that Polars ran, and why."""

    node: str
    reason: str

    def __str__(self) -> str:
        return f"{self.node}: {self.reason}"


@dataclass(frozen=True)
class OperatorReport:
    name: str
    rows_in: int
    rows_out: int
    seconds: float
    bytes_in: int = 0
    bytes_out: int = 0
    device_seconds: float = 0.0
    waiting_seconds: float = 0.0
    distribution: str = ""
    bytes_shuffled: int = 0
    rows_received: int = 0
    skew: float = 1.0

    def _cells(self) -> list[str]:
        rows = [f"{rows:,}" for rows in (self.rows_in, self.rows_out)]
        times = [f"{t:.3f}" for t in (self.seconds, self.device_seconds, self.waiting_seconds)]
        return [self.name, *rows, format_bytes(self.bytes_out), *times]


@dataclass
class Report:
    """Covers only the work that Headrace did, over all the native queries of one call."""

    device: str = "none"
    fallbacks: list[Fallback] = field(default_factory=list)
    peak_device_bytes: int = 0
    spilled_host_bytes: int = 0
    spilled_disk_bytes: int = 0
    bytes_read: int = 0
    bytes_to_device: int = 0
    row_groups_read: int = 0
    row_groups_pruned: int = 0
    row_groups_pruned_by_bloom_filters: int = 0
    row_groups_pruned_by_dictionaries: int = 0
    rows_skipped_by_page_indexes: int = 0
    rows_dropped_by_predicates: int = 0
    rows_dropped_by_join_filters: int = 0
    compile_seconds: float = 0.0
    operators: list[OperatorReport] = field(default_factory=list)
    plans_reused: int = 0
    bytes_from_cache: int = 0
    cached_bytes: int = 0

    def _add(self, metrics: _core.Metrics) -> None:
        # A call's native queries run one after another, so their peaks do not add up.
        self.peak_device_bytes = max(self.peak_device_bytes, metrics["peak_device_bytes"])
        self.spilled_host_bytes += metrics["spilled_host_bytes"]
        self.spilled_disk_bytes += metrics["spilled_disk_bytes"]
        self.bytes_read += metrics["bytes_read"]
        self.bytes_to_device += metrics["bytes_to_device"]
        self.bytes_from_cache += metrics["bytes_from_cache"]
        self.cached_bytes = metrics["cached_bytes"]
        self.row_groups_read += metrics["row_groups_read"]
        self.row_groups_pruned += metrics["row_groups_pruned"]
        self.row_groups_pruned_by_bloom_filters += metrics["row_groups_pruned_by_bloom_filters"]
        self.row_groups_pruned_by_dictionaries += metrics["row_groups_pruned_by_dictionaries"]
        self.rows_skipped_by_page_indexes += metrics["rows_skipped_by_page_indexes"]
        self.rows_dropped_by_predicates += metrics["rows_dropped_by_predicates"]
        self.rows_dropped_by_join_filters += metrics["rows_dropped_by_join_filters"]
        self.compile_seconds += metrics["compile_seconds"]
        self.operators += [OperatorReport(**operator) for operator in metrics["operators"]]

    def __str__(self) -> str:
        fallbacks = [str(fallback) for fallback in self.fallbacks] or ["none"]
        facts = [
            ("device", self.device),
            ("fallbacks", fallbacks[0]),
            *(("", fallback) for fallback in fallbacks[1:]),
            ("peak device memory", format_bytes(self.peak_device_bytes)),
            ("spilled to host", format_bytes(self.spilled_host_bytes)),
            ("spilled to disk", format_bytes(self.spilled_disk_bytes)),
            ("read from files", format_bytes(self.bytes_read)),
            ("copied to device", format_bytes(self.bytes_to_device)),
            ("served from cache", format_bytes(self.bytes_from_cache)),
            ("held in cache", format_bytes(self.cached_bytes)),
            ("row groups", f"{self.row_groups_read:,} read, {self.row_groups_pruned:,} pruned"),
            ("Bloom filters", f"{self.row_groups_pruned_by_bloom_filters:,} row groups pruned"),
            ("dictionaries", f"{self.row_groups_pruned_by_dictionaries:,} row groups pruned"),
            ("page indexes", f"{self.rows_skipped_by_page_indexes:,} rows skipped"),
            ("predicates", f"{self.rows_dropped_by_predicates:,} rows dropped"),
            ("join filters", f"{self.rows_dropped_by_join_filters:,} rows dropped"),
            ("plans reused", f"{self.plans_reused:,}"),
            ("compiling", f"{self.compile_seconds:.3f} s"),
        ]
        text = "\n".join(f"{label:<20}{value}" for label, value in facts)
        if not self.operators:
            return text
        header = ("operator", "rows in", "rows out", "bytes out", "seconds", "device", "waiting")
        return f"{text}\n\n{format_table(header, [op._cells() for op in self.operators])}"
