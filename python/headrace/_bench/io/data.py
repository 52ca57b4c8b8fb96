"""Makes line items of PDS-H, in files of a given total size."""

from __future__ import annotations

import itertools
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from headrace._bench.data import cores, generate

# Generating is far slower than copying, so the other files repeat these.
DISTINCT_FILES = 2
_LARGEST_FILE_SCALE_FACTOR = 1.0


def make_files(folder: Path, file_format: str, gigabytes: float) -> list[Path]:
    """At least that size, and less than one file more."""
    scale_factor = DISTINCT_FILES * min(gigabytes / DISTINCT_FILES, _LARGEST_FILE_SCALE_FACTOR)
    generate(("tpchgen-cli",), file_format, scale_factor, ["lineitem"], DISTINCT_FILES, folder)
    originals = sorted((folder / "lineitem").glob(f"*.{file_format}"))
    missing = gigabytes * 1e9 - sum(path.stat().st_size for path in originals)
    copies: dict[Path, Path] = {}
    for original in itertools.cycle(originals):
        if missing <= 0:
            break
        copies[original.with_stem(f"copy.{len(copies)}")] = original
        missing -= original.stat().st_size
    with ThreadPoolExecutor(cores()) as pool:
        list(pool.map(shutil.copyfile, copies.values(), copies))
    return [*originals, *copies]
