"""Puts each rank in a network namespace of its own, on a bridge, and cuts their links.

As a program it starts SPMD ranks there: links.py TRANSPORT.
"""

import os
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import pytest

from clusters.launch import MPIRUN, PROGRAM
from support.engines import DEVICE

_HUB = "10.77.0.1"
_HOSTS = ["10.77.0.2", "10.77.0.3"]
# It stands in for ssh. Open MPI tells machines apart by their names.
_AGENT = """#!/bin/sh
host=$1; shift
exec ip netns exec $host unshare --uts sh -c "hostname host-${host##*.}; $*"
"""


def _run(*commands):
    for command in commands:
        subprocess.run(command.split(), check=True)


def _build_network():
    # Shared memory would cross namespaces.
    os.environ["UCX_TLS"] = "tcp" if DEVICE == "host" else "tcp,cuda_copy"
    _run(
        "mount -t tmpfs none /run",
        "ip link add hub type bridge",
        f"ip address add {_HUB}/24 dev hub",
        "ip link set hub up",
    )
    for port, host in enumerate(_HOSTS):
        _run(
            f"ip netns add {host}",
            f"ip link add port{port} type veth peer name eth0 netns {host}",
            f"ip link set port{port} master hub up",
            f"ip -n {host} address add {host}/24 dev eth0",
            f"ip -n {host} link set eth0 up",
            f"ip -n {host} link set lo up",
        )


def _cut(what):
    """Packets vanish without a word: those "between" the ranks, or "all" of the last one's."""
    if what == "all":
        _run("ip link set port1 nomaster")
    else:
        _run(*(f"bridge link set dev port{port} isolated on" for port in (0, 1)))


def _assert_ends(cluster, cut):
    """The cut comes once the ranks have agreed on the query, so its shuffle meets it."""
    from clusters.cluster import sales, totals

    cluster.assert_matches(totals(sales()))
    assert cluster.report.bytes_shuffled > 0
    start = time.monotonic()
    with (
        patch("headrace._ranks.inputs.check_agreement", lambda *_: cut()),
        pytest.raises(ConnectionError, match="rank") as raised,
    ):
        cluster.collect(totals(sales()))
    print(f"{raised.value!r} after {time.monotonic() - start:.0f} s")
    assert time.monotonic() - start < 30


def cut_under_dask(cluster, what):
    from distributed import Client, LocalCluster

    import headrace as hr
    from clusters.cluster import CHOICE

    _build_network()
    scheduler = cluster.enter_context(LocalCluster(n_workers=0, host=_HUB, dashboard_address=None))
    client = cluster.enter_context(Client(scheduler))
    for host in _HOSTS:
        worker = [sys.executable, "-m", "distributed.cli.dask_worker", scheduler.scheduler_address]
        settings = ["--host", host, "--no-nanny", "--no-dashboard", "--nthreads", "1"]
        process = subprocess.Popen(["ip", "netns", "exec", host, *worker, *settings])
        cluster.callback(process.kill)
    client.wait_for_workers(2, timeout=120)
    cluster.use(hr.DaskEngine(CHOICE, client=client))
    _assert_ends(cluster, lambda: _cut(what))
    assert cluster.report.restarts == 1


def cut_under_spmd(cluster, signal_file):
    def ask_for_cut():
        if cluster.rank == 0:
            Path(signal_file).touch()
            while Path(signal_file).exists():
                time.sleep(0.05)

    _assert_ends(cluster, ask_for_cut)


def _launch_spmd(transport):
    _build_network()
    with TemporaryDirectory() as folder:
        agent, signal_file = Path(folder, "enter"), Path(folder, "cut")
        agent.write_text(_AGENT)
        agent.chmod(0o700)
        settings = {"plm_rsh_agent": agent, "plm_rsh_no_tree_spawn": 1, "routed": "direct"}
        settings |= {"pml": "ob1", "btl": "self,tcp"}
        command = [*MPIRUN, "--host", ",".join(_HOSTS), "-n", "2"]
        command += [str(word) for setting in settings.items() for word in ("--mca", *setting)]
        command += [*PROGRAM, transport, "2", f"links.cut_under_spmd:{signal_file}"]
        with subprocess.Popen(command) as job:
            while not signal_file.exists() and job.poll() is None:
                time.sleep(0.05)
            _cut("between")
            signal_file.unlink(missing_ok=True)
            try:
                return job.wait(60)
            finally:
                job.kill()


if __name__ == "__main__":
    sys.exit(_launch_spmd(sys.argv[1]))
