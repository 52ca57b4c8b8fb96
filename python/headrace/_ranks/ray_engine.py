"""Ranks as Ray's actors."""

from __future__ import annotations

import math
import os
import threading
from concurrent.futures import Future
from contextlib import suppress
from functools import partial
from typing import Any

from headrace._devices import DeviceChoice, NoGpuError
from headrace._option_names import checks_keywords
from headrace._options import StreamingOptions
from headrace._ranks.driver import Launcher
from headrace._ranks.engine import RankEngine, check_num_ranks, import_extra
from headrace._ranks.seats import count_local_gpus
from headrace._ranks.team import RemoteTeam, Team, keep
from headrace._ranks.worker import Worker

# Only queries and results pass through it. Ray's default is a third of the machine's memory.
_OBJECT_STORE_BYTES = 1 << 30
_PRIVATE_CLUSTER = {
    "RAY_worker_niceness": "0",  # By default any busy process would starve the ranks.
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
    # Older versions hide all GPUs from an actor that claims none, as one with an ordinal does.
    "RAY_ACCEL_ENV_VAR_OVERRIDE_ON_ZERO": "0",
}

_lock = threading.Lock()
_sharing_local_cluster: set[_RayLauncher] = set()


class RayEngine(RankEngine):
    """Runs Polars queries on several GPUs, with a Ray actor for each rank. Close it after use.

    After `ray.init()` it joins that cluster. Otherwise it starts one that listens on loopback.

    Args:
        device: "auto" spreads the ranks over the GPUs, an ordinal puts them all on that one, and
            "host" needs none.
        num_ranks: By default one for each of the cluster's GPUs, or one if `device` is given.
        options: As for `Engine`. Ranks that share a GPU or a machine share its limit.
    """

    @checks_keywords
    def __init__(
        self,
        device: DeviceChoice = "auto",
        *,
        num_ranks: int | None = None,
        options: StreamingOptions | None = None,
    ) -> None:
        super().__init__(device, options)
        check_num_ranks(num_ranks)
        self._start_ranks(_RayLauncher(device, num_ranks))


class _RayLauncher(Launcher):
    def __init__(self, device: DeviceChoice, ranks: int | None) -> None:
        self._ray = import_extra("ray", "ray")
        self._device = device
        self._ranks = ranks
        self._actors: list[Any] = []
        self._has_launched = False

    def launch(self, ready_by: float) -> Team:
        if not self._has_launched:
            self._find_cluster()
        elif not self._ray.is_initialized():  # Any call would start one with Ray's defaults.
            raise RuntimeError("Ray has been shut down under this engine")
        self._has_launched = True
        self._kill_actors()
        gpus = int(self._ray.cluster_resources().get("GPU", 0)) if self._device == "auto" else 0
        if self._device == "auto" and gpus == 0:
            raise NoGpuError("the Ray cluster has no GPU")
        ranks = self._ranks = self._ranks or gpus or 1
        # Ray counts in ten-thousandths.
        share = 10_000 // math.ceil(ranks / gpus) / 10_000 if gpus else 0
        actor = self._ray.remote(num_cpus=0, num_gpus=share)(_Actor)
        self._actors = [actor.remote(rank, ranks) for rank in range(ranks)]
        team = RemoteTeam([partial(self._send, actor) for actor in self._actors], ready_by)
        team.assemble(self._device, keep)
        return team

    def close(self) -> None:
        self._kill_actors()
        with _lock:
            if self in _sharing_local_cluster:
                _sharing_local_cluster.remove(self)
                if not _sharing_local_cluster:
                    self._ray.shutdown()

    def _find_cluster(self) -> None:
        with _lock:
            if not self._ray.is_initialized():
                gpus = count_local_gpus() if self._device == "auto" else 0
                _sharing_local_cluster.clear()
                _sharing_local_cluster.add(self)
                start_local_cluster(gpus)
            elif _sharing_local_cluster:
                _sharing_local_cluster.add(self)

    def _send(self, actor: Any, request: bytes) -> Future[bytes]:
        if not self._ray.is_initialized():
            raise RuntimeError("Ray has been shut down")
        reply: Future[bytes] = actor.serve.remote(request).future()
        return reply

    def _kill_actors(self) -> None:
        while self._actors and self._ray.is_initialized():
            with suppress(Exception):
                self._ray.kill(self._actors.pop())


class _Actor:
    """Ray wraps every method of an actor's class, so the worker is kept apart."""

    def __init__(self, rank: int, ranks: int) -> None:
        self._worker = Worker(rank, ranks)

    def serve(self, request: bytes) -> bytes:
        return self._worker.serve(request)


def start_local_cluster(gpus: int) -> None:
    """Ray has no settings for all of this.

    Even with its dashboard and usage reports off, its API server asks the clouds' metadata services
    where it runs, so that is not started. And it takes 127.0.0.1 to mean the machine's outer
    address, which it finds by a probe, unless clusters of several machines are disabled.
    """
    from unittest.mock import patch

    ray = import_extra("ray", "ray")
    with (
        patch.dict(os.environ, _PRIVATE_CLUSTER),
        patch("ray._private.ray_constants.ENABLE_RAY_CLUSTER", False),
        patch("ray._private.node.Node.start_api_server"),
    ):
        ray.init(
            address="local",
            num_cpus=0,  # So that it starts no idle workers.
            num_gpus=gpus,
            object_store_memory=_OBJECT_STORE_BYTES,
            include_dashboard=False,
            configure_logging=False,
            _node_ip_address="127.0.0.1",
        )
