"""Runs checks in a program that can reach nothing but its own loopback interface."""

import functools
import importlib.util
import os
import shutil
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import polars as pl
import pytest

from support.engines import FULL

# The clusters do not depend on Polars' version, so older ones get only the sample.
WHOLE = FULL and tuple(map(int, pl.__version__.split(".")[:2])) >= (2, 2)
SPMD = ("mpi", "ucx")
PROGRAM = [sys.executable, str(Path(__file__).with_name("program.py"))]
MPIRUN = ["mpirun", "--allow-run-as-root", "--oversubscribe", "--bind-to", "none"]

_MODULES = {"ray": "ray", "dask": "distributed", "mpi": "mpi4py", "ucx": "mpi4py"}
_ENVIRONMENT = {
    "POLARS_MAX_THREADS": "2",
    "RAY_USAGE_STATS_ENABLED": "0",
    "OMPI_MCA_mpi_yield_when_idle": "1",
    "PYTHONUNBUFFERED": "1",
}


def run_checks(kind, ranks, *checks, mpirun=(), succeeds=True):
    """A check is a function's name, and its arguments after colons."""
    command = [*PROGRAM, kind, str(ranks), *checks]
    if kind in SPMD:
        command = [*MPIRUN, *mpirun, "-n", str(ranks), *command]
    status, output = run_isolated(kind, command)
    passed = [line for line in output.splitlines() if line.startswith("passed ")]
    if succeeds:
        assert status == 0 and len(passed) == len(checks), output
    return status, output


def run_isolated(kind, command):
    require(importlib.util.find_spec(_MODULES[kind]), _MODULES[kind])
    require(kind not in SPMD or shutil.which("mpirun"), "mpirun")
    return run_in_namespace(command)


def run_in_namespace(command):
    paths = filter(None, os.environ.get("PYTHONPATH", "").split(os.pathsep))
    paths = [*map(os.path.abspath, paths), str(Path(__file__).parents[1])]
    with subprocess.Popen(
        [*_isolation(), *map(str, command)],
        env=os.environ | _ENVIRONMENT | {"PYTHONPATH": os.pathsep.join(paths)},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        start_new_session=True,
    ) as process:
        try:
            output = process.communicate(timeout=840)[0]
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
    print(output)
    return process.returncode, output


@functools.cache
def _isolation():
    """Its processes are numbered apart too, so that none outlives the program."""
    unshare = ["unshare", "--net", "--pid", "--fork", "--kill-child", "--mount-proc"]
    if os.geteuid() != 0:
        unshare.append("--map-root-user")
    command = [*unshare, "sh", "-c", 'ip link set lo up && "$@"', "sh"]
    if not shutil.which("ip") or subprocess.run([*command, "true"], check=False).returncode:
        pytest.skip("network namespaces cannot be made here")
    return command


def require(is_there, name):
    if not is_there:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{name} is not installed")
