"""Runs clang-tidy on every C++ file, many to a translation unit: tidy.py BUILD [FILE...]"""

import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import unity

TIDY = ["clang-tidy", "--quiet", "--config-file=.clang-tidy", "--extra-arg=-fno-caret-diagnostics"]
# This check looks only at the main file, so files that it concerns get a run of their own.
USING_CHECK = "--checks=-*,misc-unused-using-decls"
USING_DECLARATION = re.compile(r"^using [\w:]+;", re.MULTILINE)


def findings(*arguments: str | Path) -> str:
    done = subprocess.run([*TIDY, *arguments], capture_output=True, text=True, errors="replace")
    return "" if done.returncode == 0 else f"{done.stdout}{done.stderr}" or "clang-tidy died\n"


def check_unit(unit: list[Path], flags: tuple[str, ...]) -> str:
    if not unit[1:]:
        return findings(unit[0], "--", *flags)
    with tempfile.TemporaryDirectory() as folder:
        found = findings(unity.write(unit, Path(folder, "unit.cpp")), "--", *flags)
    if cause := re.search(r"^/.*\[clang-diagnostic-error\]", found, re.MULTILINE):
        print(f"Splitting a unit of {len(unit)} files: {cause[0]}", flush=True)
        return "".join(check_unit(half, flags) for half in unity.halves(unit))
    for file in unit:
        if USING_DECLARATION.search(file.read_text()):
            found += findings(USING_CHECK, file, "--", *flags)
    return found


def flags_by_file(build: Path) -> dict[Path, tuple[str, ...]]:
    flags = {}
    for entry in json.loads((build / "compile_commands.json").read_text()):
        words = shlex.split(entry["command"])
        flags[Path(entry["file"]).resolve()] = tuple(words[1 : words.index("-o")])
    return flags


def layer_of(file: Path) -> str:
    """A unit stays in one layer, since another's headers may reuse a file's private names."""
    folders = re.findall(r"/(?:cpp|host_kernels)/((?:headrace|tests)/\w+)/", str(file))
    return folders[-1] if folders else ""


def main(build: Path, *chosen: Path) -> int:
    # Kernels are checked through the files that compile them for the host device.
    files = chosen or [*unity.SOURCES.rglob("*.cpp"), *(build / "host_kernels").rglob("*.cpp")]
    flags = flags_by_file(build)
    alike: dict[object, list[Path]] = {}
    for file in sorted(file.resolve() for file in files):
        alike.setdefault((layer_of(file), flags[file]) if file in flags else None, []).append(file)
    unbuilt = alike.pop(None, [])
    units = [unit for group in alike.values() for unit in unity.units(group)]
    units.sort(key=len, reverse=True)
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        runs = [pool.submit(check_unit, unit, flags[unit[0]]) for unit in units]
        runs += [pool.submit(findings, "-p", build, file) for file in unbuilt]
    found = "".join(run.result() for run in runs)
    print(found, end="")
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main(*map(Path, sys.argv[1:])))
