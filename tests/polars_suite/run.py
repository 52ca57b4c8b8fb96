"""Runs the tests in Polars alone, and then those that run a query in Headrace."""

from __future__ import annotations

import json
import math
import os
import signal
import subprocess
import sys
import tempfile
import uuid
from collections import Counter
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path

from polars_suite import records
from polars_suite.records import Record

LEFT_OUT = ("cloud", "database", "test_delta", "test_iceberg")
# Polars' own default, but for the tests that write files: those scan Parquet.
MARKERS = "not (slow or release or docs or hypothesis or benchmark or ci_only)"

Share = tuple[list[str], list[str]]  # Files, and which of their tests: all, if none is named.


@dataclass(frozen=True)
class Suite:
    root: Path  # The checkout's py-polars.
    jobs: int = 1

    def files(self, prefixes: Iterable[str] = ("",)) -> list[str]:
        """`prefixes` are relative to tests/unit."""
        starts = tuple(f"tests/unit/{prefix}" for prefix in prefixes)
        paths = (path.relative_to(self.root) for path in self.root.glob("tests/unit/**/test_*.py"))
        return sorted(
            str(path)
            for path in paths
            if str(path).startswith(starts) and not any(p.startswith(LEFT_OUT) for p in path.parts)
        )

    def run_baseline(self, folder: Path, files: list[str]) -> dict[str, Record]:
        folder.mkdir(parents=True, exist_ok=True)
        log = folder / "files.txt"
        done = set(log.read_text().splitlines()) if log.exists() else set()
        sizes = {file: (self.root / file).stat().st_size for file in files if file not in done}
        known = set(records.finished(folder))
        self._run(folder, [(share, []) for share in self._shares(sizes)], known, [])
        log.write_text("".join(f"{file}\n" for file in sorted(done | set(sizes))))
        wanted = set(files)
        return {test: r for test, r in records.finished(folder).items() if r.file in wanted}

    def run_headrace(self, folder: Path, tests: list[Record], device: str) -> dict[str, Record]:
        folder.mkdir(parents=True, exist_ok=True)
        done = records.finished(folder)
        left = {record.test: record for record in tests if record.test not in done}
        cases = Counter(record.function for record in left.values())
        # The cases of one function share many kernels, and so do the queries of one case.
        costs = {
            test: (1 + record.collects) ** 0.5 * (1 + 4 / cases[record.function] ** 0.5)
            for test, record in left.items()
        }
        shares = [(sorted({left[t].file for t in only}), only) for only in self._shares(costs)]
        self._run(folder, shares, set(), [f"--headrace-device={device}"])
        return records.finished(folder)

    def _shares(self, costs: dict[str, float]) -> list[list[str]]:
        """Runs of neighbours. Costs are guesses, so shares shrink to let processes end together."""
        left = sum(costs.values())
        least = left / (self.jobs * 16)
        shares: list[list[str]] = []
        room = 0.0
        for name, cost in costs.items():
            if room <= 0:
                shares.append([])
                room = max(left / (self.jobs * 3), least) if self.jobs > 1 else math.inf
            shares[-1].append(name)
            room, left = room - cost, left - cost
        return shares

    def _run(self, folder: Path, shares: list[Share], done: set[str], options: list[str]) -> None:
        with ThreadPoolExecutor(self.jobs) as pool:
            list(pool.map(lambda share: self._run_share(folder, share, done, options), shares))

    def _run_share(self, folder: Path, share: Share, done: set[str], options: list[str]) -> None:
        """A test that ends its process has failed, and another process takes over."""
        files, only = share
        while True:
            path = folder.absolute() / f"{uuid.uuid4().hex}.jsonl"
            choice = {"only": only, "except": list(done)}
            ended = self._pytest([*options, f"--headrace-records={path}", *files], choice)
            written = records.read(path)
            if not written or written[-1].outcome != "started":
                # All passed, some failed, or none was chosen.
                if ended.returncode not in (0, 1, 5):
                    output = (ended.stdout + ended.stderr)[-2000:]
                    print(f"pytest ended with status {ended.returncode}: {output}", file=sys.stderr)
                return
            why = f"its process ended with status {ended.returncode}"
            why = "it hung" if ended.returncode == -signal.SIGALRM else why
            replace(written[-1], outcome="failed", why=why).append_to(path)
            done = done | {record.test for record in written}
            files = files[files.index(written[-1].file) :]

    def _pytest(
        self, arguments: list[str], choice: dict[str, list[str]]
    ) -> subprocess.CompletedProcess[str]:
        paths = [Path(__file__).parents[1], *os.environ.get("PYTHONPATH", "").split(os.pathsep)]
        environment = os.environ | {
            "PYTHONPATH": os.pathsep.join(os.path.abspath(path) for path in paths if path),
            "PYTHONHASHSEED": "0",  # Some tests' names depend on the order of a set.
            "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
            "AWS_EC2_METADATA_DISABLED": "true",
        }
        with tempfile.TemporaryDirectory() as scratch:
            Path(scratch, "choice").write_text(json.dumps(choice))
            command = [
                *(sys.executable, "-m", "pytest", "-qq", "--tb=no", "-m", MARKERS),
                *("-o", "addopts=", "--import-mode=importlib", "--continue-on-collection-errors"),
                *("-p", "polars_suite.plugin", "-p", "_hypothesis_pytestplugin"),
                *("-p", "no:cacheprovider", "-W", "ignore::pytest.PytestWarning"),
                *(f"--basetemp={scratch}/tests", f"--headrace-choice={scratch}/choice", *arguments),
            ]
            return subprocess.run(
                command,
                cwd=self.root,
                env=environment,
                capture_output=True,
                text=True,
                errors="replace",
            )
