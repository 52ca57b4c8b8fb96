"""Turns the benchmark's JSON into Markdown and a chart, for docs/performance.md.

python -m headrace._bench.publish figures.json --chart docs/pdsh.svg
"""

from __future__ import annotations

import argparse
import json
from collections.abc import Sequence
from pathlib import Path

from headrace._bench.store import Record
from headrace._bench.summary import (
    ENGINES,
    FLOOR_HEADER,
    HEADER,
    WARM_HEADER,
    by_codec,
    describe,
    figure,
    floor_rows,
    notes,
    rows,
    warm_notes,
    warm_rows,
)

_COLOURS = {"polars": "#9aa5b1", "duckdb": "#e0a030", "headrace": "#1565c0"}
_GROUP_WIDTH = 0.8


def markdown(summary: Record) -> str:
    parts = ["\n".join(describe(summary))]
    for codec, results in by_codec(summary).items():
        table = markdown_table(HEADER, rows(results))
        parts += [f"From {codec.capitalize()} files:", table, *notes(results)]
        if summary.get("warm"):
            table = markdown_table(WARM_HEADER, warm_rows(results))
            parts += ["With the device cache warm:", table, *warm_notes(results)]
        if floors := floor_rows(results):
            parts += ["Beside bare decompression:", markdown_table(FLOOR_HEADER, floors)]
    return "\n\n".join(parts)


def markdown_table(header: Sequence[str], body: list[list[str]]) -> str:
    lines = [header, ["---", *["---:"] * (len(header) - 1)], *body]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def draw_chart(summary: Record, path: Path) -> None:
    """Draws a bar for each engine and query, and a panel for each codec."""
    import matplotlib
    from matplotlib.figure import Figure

    groups = by_codec(summary)
    chart = Figure(figsize=(11, 4 * len(groups)), layout="constrained")
    for index, (codec, results) in enumerate(groups.items()):
        axes = chart.add_subplot(len(groups), 1, index + 1)
        width = _GROUP_WIDTH / len(ENGINES)
        for slot, (engine, name) in enumerate(ENGINES.items()):
            times = {i: x for i, r in enumerate(results) if (x := figure(r, engine)) is not None}
            if not times:
                continue
            label = f"{name}: {sum(times.values()):.1f} s for {len(times)} queries"
            places = [i + (slot + 0.5) * width - _GROUP_WIDTH / 2 for i in times]
            axes.bar(places, list(times.values()), width, label=label, color=_COLOURS[engine])
        on_host = any(r.get("headrace", {}).get("on_gpu") is False for r in results)
        title = (
            f"PDS-H at scale factor {summary['scale_factor']:g}, from {codec.capitalize()} files"
        )
        axes.set_title(title + (" (Headrace on a CPU)" if on_host else ""), loc="left")
        axes.set_xticks(range(len(results)), [result["query"] for result in results])
        axes.set(xlabel="query", ylabel="seconds (less is better)", axisbelow=True)
        axes.margins(x=0.01, y=0.15)
        axes.grid(axis="y", color="#e4e7eb")
        axes.spines[["top", "right"]].set_visible(False)
        axes.legend(frameon=False, loc="upper left", ncols=len(ENGINES))
    # The same figures give the same file.
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "headrace"}):
        chart.savefig(path, metadata={"Date": None})


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description="Prints the benchmark's figures as Markdown.")
    parser.add_argument("json", type=Path, help="as written by headrace bench pdsh --json")
    parser.add_argument("--chart", type=Path, help="an SVG or PNG file to draw; needs matplotlib")
    parsed = parser.parse_args(arguments)
    summary = json.loads(parsed.json.read_bytes())
    print(markdown(summary))
    if parsed.chart:
        draw_chart(summary, parsed.chart)


if __name__ == "__main__":
    main()
