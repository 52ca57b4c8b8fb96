"""`headrace doctor`: says what Headrace finds on this machine, and how to mend what it lacks."""

from __future__ import annotations

import argparse
import ctypes
import importlib.metadata
import os
import platform
import re
import resource
import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import polars as pl

from headrace import _core
from headrace._budget import host_spill_bytes, spill_folder
from headrace._cli.arguments import AddParser
from headrace._devices import HOST_ARCHITECTURE, compiler_of, find_nvrtc_wheel, open_device
from headrace._host_memory import host_memory_bytes
from headrace._options import StreamingOptions
from headrace._sizes import format_bytes, parse_size

_OLDEST_GPU_ARCHITECTURE = 80
_OLDEST_CUDA = 13
_GET_DRIVER = f"install NVIDIA's driver 580 or later, which is for CUDA {_OLDEST_CUDA}"
_LOAD_SECONDS = 20
_DEFAULTS = StreamingOptions()


class _Fact(NamedTuple):
    label: str
    value: str
    remedy: str = ""


def add_command(add_parser: AddParser) -> None:
    parser = add_parser("doctor", help="show what Headrace finds here, and how to mend the rest")
    parser.set_defaults(run=_run)


def _run(_: argparse.Namespace) -> int:
    """Succeeds if some device can run queries."""
    find_nvrtc_wheel()
    gpus, about_gpus = _gpus()
    nvrtc = _compiler(
        "GPU compiler",
        gpus[0].architecture if gpus else _OLDEST_GPU_ARCHITECTURE,
        f"pip install 'nvidia-cuda-nvrtc=={_OLDEST_CUDA}.*'",
    )
    host_compiler = _compiler(
        "host compiler", HOST_ARCHITECTURE, "install g++ 12 or later; a GPU does not need it"
    )
    versions = [
        _Fact("Headrace", _version("headrace") or "run from its source folder"),
        _Fact("Python", platform.python_version()),
        _Fact("Polars", pl.__version__),
    ]
    devices = [_driver(), *about_gpus, nvrtc, host_compiler]
    groups = (versions, devices, _transports(), _caches(), _limits(gpus))
    print("\n\n".join("\n".join(map(_lines, facts)) for facts in groups))
    return 1 if (nvrtc if gpus else host_compiler).remedy else 0


def _lines(fact: _Fact) -> str:
    remedy = f"\n{'':<15}to mend: {fact.remedy}" if fact.remedy else ""
    return f"{fact.label:<15}{fact.value}{remedy}"


def _driver() -> _Fact:
    version = ctypes.c_int()
    try:
        ctypes.CDLL("libcuda.so.1").cuDriverGetVersion(ctypes.byref(version))
    except (OSError, AttributeError):
        return _Fact("driver", "none", f"to use a GPU, {_GET_DRIVER}")
    major, minor = divmod(version.value // 10, 100)
    value = f"for CUDA {major}.{minor}"
    with suppress(OSError):
        if release := re.search(r"\d{3}\.[\d.]+", Path("/proc/driver/nvidia/version").read_text()):
            value = f"{release[0]}, {value}"
    return _Fact("driver", value, _GET_DRIVER if major < _OLDEST_CUDA else "")


def _gpus() -> tuple[list[_core.Device], list[_Fact]]:
    count, why_none = _core.count_gpus()
    if count == 0:
        remedy = (
            "Polars runs the queries until there is one; if there is, check nvidia-smi,"
            " CUDA_VISIBLE_DEVICES and a container's --gpus"
        )
        return [], [_Fact("GPU", f"none ({why_none})", remedy)]
    gpus, facts = [], []
    for ordinal in range(count):
        label = f"GPU {ordinal}"
        try:
            gpu = open_device(ordinal)
        except (RuntimeError, MemoryError) as error:
            remedy = "see whether it is busy in nvidia-smi; it must be Ampere or later"
            facts.append(_Fact(label, f"unusable ({error})", remedy))
            continue
        gpus.append(gpu)
        capability = f"compute capability {gpu.architecture / 10}"
        facts.append(_Fact(label, f"{gpu.name}, {format_bytes(gpu.total_bytes)}, {capability}"))
    return gpus, facts


def _compiler(label: str, architecture: int, remedy: str) -> _Fact:
    try:
        return _Fact(label, compiler_of(architecture))
    except (OSError, RuntimeError) as error:
        return _Fact(label, f"none ({error})", remedy)


def _transports() -> list[_Fact]:
    return [
        _library("UCX", "libucp.so.0", "for RayEngine and DaskEngine, install UCX (libucx0)"),
        _library("MPI", "libmpi.so.40", "for SPMDEngine, install Open MPI (openmpi-bin)"),
        _extra("mpi4py", "mpi4py", "mpi", "SPMDEngine"),
        _extra("Ray", "ray", "ray", "RayEngine"),
        _extra("Dask", "distributed", "dask", "DaskEngine"),
        _extra("S3 and HTTP", "obstore", "remote", "remote files"),
    ]


def _library(label: str, name: str, remedy: str) -> _Fact:
    # In another process, since loading one installs signal handlers and memory hooks.
    load = [sys.executable, "-I", "-S", "-c", "import ctypes, sys; ctypes.CDLL(sys.argv[1])", name]
    try:
        subprocess.run(load, capture_output=True, check=True, timeout=_LOAD_SECONDS)
    except (OSError, subprocess.SubprocessError):
        return _Fact(label, "none", f"{remedy}, or put {name} in LD_LIBRARY_PATH")
    return _Fact(label, name)


def _extra(label: str, package: str, extra: str, use: str) -> _Fact:
    if version := _version(package):
        return _Fact(label, f"{package} {version}")
    return _Fact(label, "none", f"for {use}, pip install 'headrace[{extra}]'")


def _caches() -> Iterator[_Fact]:
    if folder := _core.kernel_cache_directory():
        size = 0
        for path in Path(folder).rglob("*"):
            with suppress(OSError):  # Another process may be trimming it.
                size += path.stat().st_size
        yield _Fact("kernel cache", f"{folder}, holding {format_bytes(size)}")
    else:
        remedy = "set HEADRACE_CACHE_DIR to a folder that only you can write to"
        yield _Fact("kernel cache", "none, so each process compiles anew", remedy)
    yield _Fact("column cache", "up to three quarters of the device limit (cache_size)")


def _limits(gpus: list[_core.Device]) -> Iterator[_Fact]:
    share = _DEFAULTS.device_memory_limit
    limit = parse_size("device_memory_limit", share)
    sizes = "".join(f", {format_bytes(limit.bytes_of(gpu.total_bytes))}" for gpu in gpus)
    yield _Fact("device limit", f"{share} of a GPU{sizes} (device_memory_limit)")
    host = f"{format_bytes(host_spill_bytes(_DEFAULTS))} of {format_bytes(host_memory_bytes())}"
    yield _Fact("host limit", f"{host} (host_memory_limit)")
    folder = spill_folder(_DEFAULTS)
    if os.access(folder, os.W_OK):
        free = format_bytes(shutil.disk_usage(folder).free)
        yield _Fact("spill folder", f"{folder}, with {free} free (spill_directory)")
    else:
        yield _Fact("spill folder", f"{folder} is not writable", "set TMPDIR or spill_directory")
    yield _Fact("open files", f"{resource.getrlimit(resource.RLIMIT_NOFILE)[0]:,} (ulimit -n)")


def _version(package: str) -> str | None:
    try:
        return importlib.metadata.version(package)
    except importlib.metadata.PackageNotFoundError:
        return None
