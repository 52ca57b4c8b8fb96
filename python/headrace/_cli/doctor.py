"""`headrace doctor`: says what Headrace finds on this machine."""

from __future__ import annotations

import argparse
import importlib.metadata
import platform

import polars as pl

from headrace import _core
from headrace._cli.arguments import AddParser
from headrace._devices import find_nvrtc_wheel, open_device
from headrace._errors import native_errors
from headrace._sizes import format_bytes

_HOST_ARCHITECTURE = 0
_OLDEST_GPU_ARCHITECTURE = 80


def add_command(add_parser: AddParser) -> None:
    parser = add_parser("doctor", help="show the GPUs and compilers that Headrace finds")
    parser.set_defaults(run=_run)


def _run(_: argparse.Namespace) -> int:
    """Succeeds if some device can run queries."""
    find_nvrtc_wheel()
    count, why_none = _core.count_gpus()
    gpus = [open_device(ordinal) for ordinal in range(count)]
    has_nvrtc, nvrtc = _compiler(gpus[0].architecture if gpus else _OLDEST_GPU_ARCHITECTURE)
    has_host_compiler, host_compiler = _compiler(_HOST_ARCHITECTURE)

    facts = {"Headrace": _version(), "Python": platform.python_version(), "Polars": pl.__version__}
    for ordinal, gpu in enumerate(gpus):
        capability = f"compute capability {gpu.architecture / 10}"
        facts[f"GPU {ordinal}"] = f"{gpu.name}, {format_bytes(gpu.total_bytes)}, {capability}"
    if not gpus:
        facts["GPU"] = f"none ({why_none})"
    facts["GPU compiler"] = nvrtc
    facts["host compiler"] = host_compiler
    facts["kernel cache"] = _core.kernel_cache_directory() or "none"
    for label, value in facts.items():
        print(f"{label:<15}{value}")
    return 0 if (has_nvrtc if gpus else has_host_compiler) else 1


def _compiler(architecture: int) -> tuple[bool, str]:
    try:
        with native_errors():
            return True, _core.compiler_version(architecture).splitlines()[0]
    except (OSError, RuntimeError) as error:
        return False, f"none ({error})"


def _version() -> str:
    try:
        return importlib.metadata.version("headrace")
    except importlib.metadata.PackageNotFoundError:
        return "run from its source folder"
