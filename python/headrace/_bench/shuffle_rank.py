"""One rank of `headrace bench shuffle`, as a program. Rank 0 prints the figures.

Over UCX, it prints its address and then reads everyone's.
"""

from __future__ import annotations

import json
import statistics
import sys
from collections.abc import Callable
from functools import partial
from typing import Any, Literal

from headrace import _core
from headrace._devices import open_device

Compression = Literal["automatic", "never"]


class _Rank:
    def __init__(self, settings: dict[str, Any], rank: int) -> None:
        self.settings = settings
        self.over_mpi = settings["backend"] == "mpi"
        self.rank = rank
        choice = settings["device"]
        self.device = open_device(rank % _core.count_gpus()[0] if choice == "auto" else choice)
        self.control = self.connect(direct=True, compression="never", first=True)

    def connect(
        self, *, direct: bool, compression: Compression, first: bool = False
    ) -> _core.Communicator:
        if self.over_mpi:
            return _core.Communicator.mpi(self.device, direct=direct, compression=compression)
        made = _core.Communicator.ucx(self.device, direct=direct, compression=compression)
        if first:
            print("address", made.address.hex(), flush=True)
            addresses = [bytes.fromhex(word) for word in sys.stdin.readline().split()]
        else:
            addresses = self.control.all_gather(made.address)
        made.connect(self.rank, addresses)
        return made

    def time(self, exchange: Callable[[], tuple[float, int, int]], runs: int) -> dict[str, float]:
        """The median run's bytes a second from each rank, by the slowest rank's time."""
        rates = []
        for _ in range(runs):
            gathered = self.control.all_gather(json.dumps(exchange()).encode())
            seconds, sent, on_wire = zip(*map(json.loads, gathered), strict=True)
            rates.append(statistics.mean(sent) / max(seconds))
        return {"rate": statistics.median(rates), "wire_share": sum(on_wire) / sum(sent)}

    def time_bare(self, *, direct: bool, size: int) -> dict[str, Any]:
        figures = []
        for message in self.settings["messages"]:
            run = partial(_core.time_bare_transport, self.control, self.over_mpi, direct, message)
            figure = self.time(partial(run, size), 1)
            figures.append({"rate": figure["rate"], "message_bytes": message})
        return max(figures, key=lambda figure: figure["rate"])

    def time_shuffle(
        self, communicator: _core.Communicator, *, compressible: bool, size: int
    ) -> dict[str, float]:
        run = partial(_core.time_shuffle, communicator, compressible, self.settings["chunk"])
        run(size // 4)
        return self.time(partial(run, size), self.settings["runs"])

    def time_path(self, *, direct: bool) -> dict[str, Any]:
        communicator = self.connect(direct=direct, compression="automatic")
        size = self.settings["size"] * (8 if direct else 1)  # Otherwise it is over too soon.
        figures = {
            "transport": communicator.transport,
            "bare": self.time_bare(direct=direct, size=size),
            "random": self.time_shuffle(communicator, compressible=False, size=size),
            "compressible": self.time_shuffle(communicator, compressible=True, size=size),
        }
        communicator.close()
        return figures


def main() -> None:
    rank = _Rank(json.loads(sys.argv[1]), int(sys.argv[2]))
    paths = [rank.time_path(direct=direct) for direct in sorted({False, rank.control.is_direct})]
    if rank.rank == 0:
        print("figures", json.dumps({"device": rank.device.name, "paths": paths}), flush=True)
    rank.control.close()


if __name__ == "__main__":
    main()
