"""The benchmark's tables."""

from __future__ import annotations

import statistics
from collections.abc import Iterator, Sequence

from headrace._bench.codecs.bench import Figures
from headrace._bench.codecs.pages import PAGE_BYTES
from headrace._bench.codecs.run import BATCH, CHECKED, MANAGER, PEER, Result
from headrace._sizes import format_bytes
from headrace._table import format_table


def format_summary(results: Sequence[Result], chunk_size: int) -> str:
    sections = []
    for size, is_pages in dict.fromkeys((result.size, result.is_pages) for result in results):
        chosen = [r for r in results if (r.size, r.is_pages) == (size, is_pages)]
        title = (
            f"CPU-written pages of {format_bytes(PAGE_BYTES)}: ratio / decompress GB/s"
            if is_pages
            else f"chunks of {format_bytes(chunk_size)}: ratio / compress GB/s / decompress GB/s"
        )
        sections.append(f"{format_bytes(size)} in {title}\n{_table(chosen)}")
    return "\n\n".join(sections)


def _table(results: Sequence[Result]) -> str:
    present = {engine for result in results for engine in result.figures}
    engines = [engine for engine in (BATCH, MANAGER, CHECKED, PEER) if engine in present]
    header = ["", *engines, *([f"{BATCH} over {PEER}"] if PEER in engines else []), "scratch"]
    rows = []
    for name, figures in _rows(results):
        row = [name, *(_cell(figures.get(engine)) for engine in engines)]
        if PEER in engines:
            row.append(_comparison(figures[BATCH], figures[PEER]) if PEER in figures else "")
        scratch = figures.get(BATCH, figures.get(MANAGER))
        rows.append([*row, f"{scratch.scratch / results[0].size:.3f}x" if scratch else ""])
    return format_table(header, rows)


def _rows(results: Sequence[Result]) -> Iterator[tuple[str, dict[str, Figures]]]:
    for codec in dict.fromkeys(result.codec for result in results):
        group = [result for result in results if result.codec == codec]
        for result in group:
            yield f"{codec}, {result.data}", result.figures
        if len(group) > 1:
            means = {name: _mean([r.figures[name] for r in group]) for name in group[0].figures}
            yield f"{codec}, geometric mean", means


def _mean(group: Sequence[Figures]) -> Figures:
    speeds = [figures.compress for figures in group if figures.compress is not None]
    return Figures(
        statistics.geometric_mean(figures.ratio for figures in group),
        statistics.geometric_mean(speeds) if speeds else None,
        statistics.geometric_mean(figures.decompress for figures in group),
        max(figures.scratch for figures in group),
    )


def _numbers(figures: Figures) -> list[float]:
    speeds = (figures.compress, figures.decompress)
    return [figures.ratio, *(speed / 1e9 for speed in speeds if speed is not None)]


def _cell(figures: Figures | None) -> str:
    if figures is None:
        return ""
    ratio, *speeds = _numbers(figures)
    return " / ".join([f"{ratio:.2f}", *(f"{s:5.0f}" if s >= 100 else f"{s:5.3g}" for s in speeds)])


def _comparison(ours: Figures, theirs: Figures) -> str:
    pairs = zip(_numbers(ours), _numbers(theirs), strict=True)
    return " / ".join(f"{mine / peers:.2f}" for mine, peers in pairs)
