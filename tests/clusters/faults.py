"""Checks that Ray and Dask engines replace lost ranks, and own only what they started."""

import os
import signal
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path
from unittest.mock import patch

import pytest

import headrace as hr
from clusters.cluster import CHOICE, large, sales, totals
from headrace._ranks import tuning
from headrace._ranks.team import RemoteTeam


@contextmanager
def _killing_after_first_rows(cluster, times, how=signal.SIGKILL):
    poll, teams = RemoteTeam.poll, []

    def poll_and_kill(team, ranks):
        for rank, progress in poll(team, ranks):
            if progress.frames and team not in teams and len(teams) < times:
                teams.append(team)
                os.kill(cluster.pids()[-1], how)
            yield rank, progress

    with patch.object(RemoteTeam, "poll", poll_and_kill):
        yield
    assert len(teams) == times


def killed_once(cluster):
    cluster.configure(chunk_size=8192)
    with _killing_after_first_rows(cluster, 1):
        cluster.assert_matches(large(sales()))
    assert cluster.report.restarts == 1


def frozen_once(cluster):
    with _killing_after_first_rows(cluster, 1, signal.SIGSTOP):
        cluster.assert_matches(large(sales()))
    assert cluster.report.restarts == 1


def killed_twice(cluster):
    with _killing_after_first_rows(cluster, 2), pytest.raises(ConnectionError, match="rank"):
        cluster.collect(large(sales()))
    assert cluster.report.restarts == 1


def killed_in_a_stream(cluster):
    """Rows have left, so a retry could repeat them."""
    cluster.configure(chunk_size=8192)
    stream = large(sales(200_000)).collect_batches(engine=cluster.engine)
    next(stream)
    os.kill(cluster.pids()[-1], signal.SIGKILL)
    start = time.monotonic()
    with pytest.raises(ConnectionError, match="rank"):
        list(stream)
    assert time.monotonic() - start < 30


def recovers(cluster):
    cluster.assert_matches(totals(sales()))
    assert cluster.report.restarts == 1


def is_private(cluster):
    sockets = subprocess.check_output(["ss", "-Hltnp"], text=True).splitlines()
    loopback = ("127.0.0.1:", "[::1]:", "[::ffff:127.0.0.1]:")
    assert sockets and all(line.split()[3].startswith(loopback) for line in sockets), sockets
    assert not [line for line in _commands() if "dashboard.py" in line]
    # This namespace has no route, so the kernel counts any attempt to reach outside.
    names, counts = Path("/proc/net/snmp").read_text().splitlines()[:2]
    assert dict(zip(names.split(), counts.split(), strict=True))["OutNoRoutes"] == "0"


def leaves_nothing(cluster):
    cluster.engine.close()
    deadline = time.monotonic() + 20
    while left := [c for c in _commands() if any(x in c for x in ("ray::", "/ray/", "spawn_main"))]:
        assert time.monotonic() < deadline, left
        time.sleep(0.1)


def joins_ray(cluster):
    import ray

    from headrace._ranks.ray_engine import start_local_cluster

    start_local_cluster(int(CHOICE == "auto"))
    cluster.callback(ray.shutdown)
    cluster.use(hr.RayEngine(CHOICE, num_ranks=2))
    cluster.assert_matches(totals(sales()))
    cluster.engine.close()
    assert ray.is_initialized()
    assert ray.get(ray.remote(num_cpus=0)(lambda: 7).remote()) == 7


def joins_dask(cluster):
    from distributed import Client

    settings = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": 50}
    client = cluster.enter_context(Client(n_workers=2, threads_per_worker=1, **settings))
    with pytest.raises(ValueError, match="3 ranks need a worker each"):
        hr.DaskEngine(CHOICE, num_ranks=3, client=client)
    tuning.RESTART_SECONDS = 120
    cluster.use(hr.DaskEngine(CHOICE, client=client))
    assert cluster.ranks == 2
    killed_once(cluster)
    cluster.engine.close()
    assert client.submit(abs, -7).result() == 7
    deadline = time.monotonic() + 10
    while any(client.run(lambda dask_worker: len(dask_worker.state.actors)).values()):
        assert time.monotonic() < deadline, "the ranks stay in the user's workers"


def _commands():
    for path in Path("/proc").glob("[0-9]*/cmdline"):
        try:
            yield path.read_text(errors="replace")
        except OSError:
            continue
