"""Runs the tests in Polars alone, and then those that collect a LazyFrame in Headrace."""

from __future__ import annotations

import json
import os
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
        self._run(folder, sizes, [], [])
        log.write_text("".join(f"{file}\n" for file in sorted(done | set(sizes))))
        wanted = set(files)
        return {test: r for test, r in records.finished(folder).items() if r.file in wanted}

    def run_headrace(self, folder: Path, tests: list[Record], device: str) -> dict[str, Record]:
        folder.mkdir(parents=True, exist_ok=True)
        done = records.finished(folder)
        left = [record for record in tests if record.test not in done]
        sizes = Counter(record.file for record in left)
        self._run(folder, sizes, [record.test for record in left], [f"--headrace-device={device}"])
        return records.finished(folder)

    def _run(
        self, folder: Path, sizes: dict[str, int], only: list[str], options: list[str]
    ) -> None:
        shares: list[list[str]] = [[] for _ in range(self.jobs)]
        for file in sorted(sizes, key=sizes.__getitem__, reverse=True):
            min(shares, key=lambda share: sum(map(sizes.__getitem__, share))).append(file)
        with ThreadPoolExecutor(self.jobs) as pool:
            list(pool.map(lambda share: self._run_share(folder, share, only, options), shares))

    def _run_share(
        self, folder: Path, files: list[str], only: list[str], options: list[str]
    ) -> None:
        """A test that ends its process has failed, and another process takes over."""
        while files:
            path = folder.absolute() / f"{uuid.uuid4().hex}.jsonl"
            choice = {"only": only, "except": list(records.finished(folder))}
            done = self._pytest([*options, f"--headrace-records={path}", *files], choice)
            written = records.read(path)
            if not written or written[-1].outcome != "started":
                if done.returncode not in (0, 1, 5):  # All passed, some failed, none was chosen.
                    raise RuntimeError(f"pytest failed: {(done.stdout + done.stderr)[-2000:]}")
                return
            why = f"its process ended with status {done.returncode}"
            replace(written[-1], outcome="failed", why=why).append_to(path)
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
