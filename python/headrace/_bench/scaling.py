"""Models how the queries would scale to more GPUs, as Markdown for docs/multi-gpu.md.

python -m headrace._bench.scaling one.json several.json
"""

from __future__ import annotations

import argparse
import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from headrace._bench.publish import markdown_table
from headrace._bench.store import Record
from headrace._sizes import format_bytes

GPU_COUNTS = (8, 64)


@dataclass(frozen=True)
class Work:
    """A query, apart from the number of ranks. Sizes are of all the rows, wherever they start."""

    seconds_on_one: float
    partitioned_bytes: float
    broadcast_bytes: float

    @staticmethod
    def measured(alone: Record, shared: Record, ranks: int) -> Work:
        """A rank keeps its own part of a shuffle, and sends a broadcast to each of the others."""
        copies = shared["bytes_broadcast"]
        moved = shared["bytes_shuffled"] - copies
        return Work(alone["best_seconds"], moved * ranks / (ranks - 1), copies / (ranks - 1))

    def seconds_on(self, gpus: int, link_rate: float) -> float:
        received = (self.partitioned_bytes / gpus + self.broadcast_bytes) * (gpus - 1) / gpus
        return self.seconds_on_one / gpus + received / link_rate


def markdown(one: Record, several: Record, link_rate: float) -> str:
    ranks = several["ranks"]
    if one["ranks"] != 1 or ranks < 2 or one["scale_factor"] != several["scale_factor"]:
        raise ValueError("the figures must be of one rank and of several, at one scale factor")
    alone = {(result["query"], result["codec"]): result for result in one["results"]}
    pairs = [(alone.get((each["query"], each["codec"])), each) for each in several["results"]]
    timed = [(first, second) for first, second in pairs if first is not None]
    if not timed:
        raise ValueError("the figures have no query in common")

    def row(label: str, chosen: list[tuple[Record, Record]]) -> list[str]:
        works = [Work.measured(first, second, ranks) for first, second in chosen]
        seconds = sum(work.seconds_on_one for work in works)
        names = ("bytes_shuffled", "bytes_broadcast")
        sizes = [sum(second[name] for _, second in chosen) for name in names]
        times = [sum(work.seconds_on(gpus, link_rate) for work in works) for gpus in GPU_COUNTS]
        speedups = [f"{seconds / time:.1f}x" for time in times]
        return [label, f"{seconds:.3f}", *map(format_bytes, sizes), *speedups]

    header = ["query", "one rank, s", f"shuffled by {ranks} ranks", "of it broadcast"]
    header += [f"model: {gpus} GPUs" for gpus in GPU_COUNTS]
    rows = [row(pair[1]["query"], [pair]) for pair in timed]
    return markdown_table(header, [*rows, row(f"all {len(timed)}", timed)])


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description="Prints a model of scaling as Markdown.")
    for name in ("one", "several"):
        parser.add_argument(name, type=Path, help="from headrace bench pdsh --launcher --json")
    parser.add_argument("--link", type=float, default=25.0, help="GB/s into each GPU")
    parsed = parser.parse_args(arguments)
    if not parsed.link > 0:
        parser.error("--link must be positive")
    one, several = (json.loads(path.read_bytes()) for path in (parsed.one, parsed.several))
    try:
        print(markdown(one, several, parsed.link * 1e9))
    except ValueError as error:
        parser.error(str(error))


if __name__ == "__main__":
    main()
