"""Saved results and times. A file is either whole or absent."""

from __future__ import annotations

import io
import json
from pathlib import Path
from typing import Any

import polars as pl

from headrace._files import write_atomically

Record = dict[str, Any]


def read_record(path: Path) -> Record | None:
    try:
        record = json.loads(path.read_bytes())
    except (FileNotFoundError, ValueError):
        return None
    return record if isinstance(record, dict) else None


class Store:
    """Times are only compared within one run: one machine, without a restart, and one Polars."""

    def __init__(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self._folder = folder
        boot = Path("/proc/sys/kernel/random/boot_id").read_text().strip()
        self._run = {"boot": boot, "polars": pl.__version__, "threads": pl.thread_pool_size()}

    def save(self, name: str, conditions: Record, figures: Record) -> None:
        record = {"conditions": self._run | conditions, "figures": figures}
        write_atomically(self._folder / f"{name}.json", json.dumps(record).encode())

    def load(self, name: str, conditions: Record) -> Record | None:
        """The figures that were saved in this run under the same conditions."""
        record = read_record(self._folder / f"{name}.json")
        if record is None or record.get("conditions") != self._run | conditions:
            return None
        return record.get("figures")

    def forget(self, name: str) -> None:
        (self._folder / f"{name}.json").unlink(missing_ok=True)

    def save_result(self, name: str, result: pl.DataFrame) -> None:
        content = io.BytesIO()
        result.write_ipc(content)
        write_atomically(self._folder / f"{name}.arrow", content.getvalue())

    def has_result(self, name: str) -> bool:
        return (self._folder / f"{name}.arrow").is_file()

    def load_result(self, name: str) -> pl.DataFrame:
        return pl.read_ipc((self._folder / f"{name}.arrow").read_bytes())
