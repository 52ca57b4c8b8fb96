"""The rank in this process, as one of those that `mpirun` started."""

from __future__ import annotations

import pickle
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from headrace._devices import DeviceChoice
from headrace._errors import native_errors
from headrace._ranks.driver import Launcher
from headrace._ranks.team import Team
from headrace._ranks.worker import Outcome, Worker


class SpmdTeam(Team):
    def __init__(self, rank: int, size: int) -> None:
        super().__init__([rank], size)
        self._worker = Worker(rank, size)

    def each(self, method: str, arguments: Callable[[int], tuple[Any, ...]]) -> list[Any]:
        return [self._worker.call(method, *arguments(self._worker.rank))]

    def poll(self, ranks: Sequence[int]) -> Iterator[tuple[int, Any]]:
        yield self._worker.rank, self._worker.call("poll")

    def close(self) -> None:
        self._worker.close()

    def all_gather(self, value: Any) -> list[Any]:
        """Over the ranks' own connection, which unlike MPI notices a rank that has gone."""
        communicator = self._worker.communicator
        if communicator is None:
            return [value]
        try:
            with native_errors():
                values = communicator.all_gather(pickle.dumps(value))
        except BaseException:
            communicator.close()  # This rank no longer knows where the others are.
            raise
        return [pickle.loads(value) for value in values]

    @contextmanager
    def stopping(self, *, is_urgent: bool) -> Iterator[list[Any]]:
        """If only this rank's reader has had enough, its rows are dropped until all have."""
        if is_urgent or self.size == 1:
            yield [self._worker.finish()]
            return
        all_have_stopped = threading.Event()

        def drop_rows() -> None:
            while not all_have_stopped.is_set() and not self._worker.poll().has_ended:
                pass

        dropping = threading.Thread(target=drop_rows, name="headrace-drop", daemon=True)
        dropping.start()
        try:
            yield [Outcome(rows=1)]  # Its reader may have had some, and its metrics are not final.
        finally:
            all_have_stopped.set()
            dropping.join()
            self._worker.finish()


class SpmdLauncher(Launcher):
    can_restart = False

    def __init__(self, comm: Any, device: DeviceChoice, transport: str) -> None:
        self.team = SpmdTeam(comm.Get_rank(), comm.Get_size())
        self._comm = comm
        self._device = device
        self._transport = transport

    def launch(self, ready_by: float) -> Team:
        def exchange(_label: str, values: list[Any]) -> list[Any]:
            gathered: list[Any] = self._comm.allgather(values[0])
            return gathered

        if len(set(exchange("", [self._transport]))) > 1:
            raise ValueError("all ranks must choose the same transport")
        handle = self._comm.py2f() if self._transport == "mpi" else None
        self.team.assemble(self._device, exchange, handle)
        return self.team

    def close(self) -> None:
        self.team.close()
