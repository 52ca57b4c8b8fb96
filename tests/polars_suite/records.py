"""What is saved of each test. Every process appends to a file of its own, so a run can resume."""

from __future__ import annotations

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path


@dataclass
class Record:
    test: str
    outcome: str = "started"  # Later "passed", "failed" or "skipped".
    why: str = ""
    collects: int = 0
    sinks: bool = False
    fallbacks: list[str] = field(default_factory=list)

    @property
    def file(self) -> str:
        return self.test.partition("::")[0]

    @property
    def function(self) -> str:
        return self.test.partition("[")[0]

    @property
    def runs_a_query(self) -> bool:
        return self.collects > 0 or self.sinks

    def append_to(self, path: Path) -> None:
        with path.open("a") as lines:
            lines.write(json.dumps(asdict(self)) + "\n")


def read(path: Path) -> list[Record]:
    """A line that was cut short is left out."""
    lines = path.read_text().split("\n")[:-1] if path.exists() else []
    return [Record(**json.loads(line)) for line in lines]


def finished(folder: Path) -> dict[str, Record]:
    records = (record for path in sorted(folder.glob("*.jsonl")) for record in read(path))
    return {record.test: record for record in records if record.outcome != "started"}
