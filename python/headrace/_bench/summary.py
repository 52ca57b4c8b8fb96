"""The benchmark's figures as a table."""

from __future__ import annotations

from headrace._bench.measure import MIN_FEED_SHARE_OF_LINK
from headrace._bench.store import Record
from headrace._sizes import format_bytes
from headrace._table import format_table

_HEADER = (
    *("query", "files", "Polars", "first run", "Headrace", "feed", "over feed"),
    *("feed GB/s", "link GB/s", "peak memory", "check"),
)


def format_summary(summary: Record) -> str:
    results = summary["results"]
    lines = [
        f"PDS-H at scale factor {summary['scale_factor']:g}. Times are in seconds, and the best of"
        " their runs.",
        f"Polars {summary['polars_version']} streams on {summary['polars_threads']} threads.",
    ]
    timed = [r["headrace"] for r in results if "best_seconds" in r.get("headrace", {})]
    if timed and timed[0]["on_gpu"]:
        lines.append(f"Headrace runs on {timed[0]['device']}.")
    elif timed:
        lines.append("Headrace runs on the host device, a CPU: these are not GPU figures.")
    lines += ["", format_table(_HEADER, [_row(result) for result in results])]
    if not all(figures["feed_is_valid"] for figures in timed):
        lines += ["", f"void: the feed ran at under {MIN_FEED_SHARE_OF_LINK:.0%} of the link rate"]
    for result in results:
        if error := result.get("headrace", {}).get("error"):
            lines += ["", f"query {result['query']} ({result['codec']}) failed: {error}"]
    return "\n".join(lines)


def _row(result: Record) -> list[str]:
    polars = f"{result['polars']['best_seconds']:.3f}" if "polars" in result else "-"
    row = [result["query"], result["codec"], polars]
    ours = result.get("headrace")
    if ours is None or "error" in ours:
        return [*row, *["-"] * (len(_HEADER) - len(row) - 1), "FAILED" if ours else "-"]
    return [
        *row,
        f"{ours['first_seconds']:.3f}",
        f"{ours['best_seconds']:.3f}",
        f"{ours['best_feed_seconds']:.3f}",
        f"{ours['ratio_to_feed']:.2f}x" + ("" if ours["feed_is_valid"] else " void"),
        f"{ours['feed_bytes_per_second'] / 1e9:.1f}",
        f"{ours['link_bytes_per_second'] / 1e9:.1f}",
        format_bytes(ours["peak_device_bytes"]),
        "ok",
    ]
