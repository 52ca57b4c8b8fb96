"""Compiles one of CMake's unity files, in as many units as it needs: compile_unity.py COMMAND..."""

import itertools
import os
import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

import unity


class Batch:
    def __init__(self, command: list[str]) -> None:
        self._command = command
        self._numbers = itertools.count()
        self.source = self._argument("-c")

    def compile(self) -> None:
        files = map(Path, re.findall(r'#include "(.*)"', self.source.read_text()))
        objects = [made for unit in unity.units(files) for made in self._compile_unit(unit)]
        subprocess.run(["ld", "-r", "-o", self._argument("-o"), *objects], check=True)
        dependencies = (path.with_suffix(".d").read_text() for path in objects)
        self._argument("-MF").write_text("".join(dependencies))

    def _argument(self, option: str) -> Path:
        return Path(self._command[self._command.index(option) + 1])

    def _compile_unit(self, unit: list[Path]) -> Iterator[Path]:
        path = self.source.with_stem(f"{self.source.stem}_{next(self._numbers)}")
        arguments = {
            "-c": unity.write(unit, path) if unit[1:] else unit[0],
            "-o": path.with_suffix(".o"),
            "-MF": path.with_suffix(".d"),
        }
        pairs = itertools.pairwise(["", *self._command])
        command = [arguments.get(option, word) for option, word in pairs]
        done = subprocess.run(command, stderr=subprocess.PIPE, text=True, errors="replace")
        if done.returncode != 0 and unit[1:]:
            cause = next((line for line in done.stderr.splitlines() if "error" in line), "")
            print(f"Splitting a unit of {len(unit)} files: {cause}")
            for half in unity.halves(unit):
                yield from self._compile_unit(half)
            return
        sys.stderr.write(done.stderr)
        if done.returncode != 0:
            sys.exit(1)
        yield arguments["-o"]


if __name__ == "__main__":
    batch = Batch(sys.argv[1:])
    if batch.source.parent.name != "Unity":
        os.execvp(sys.argv[1], sys.argv[1:])
    batch.compile()
