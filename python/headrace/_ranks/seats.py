"""Gives each rank a device, and its share of the memory that it has in common with others."""

from __future__ import annotations

import ctypes
import os
import socket
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import polars as pl

from headrace import _core
from headrace._devices import DeviceChoice, NoGpuError
from headrace._host_memory import host_memory_bytes
from headrace._options import StreamingOptions
from headrace._sizes import parse_size


@dataclass(frozen=True)
class Site:
    """What a rank finds where it runs."""

    choice: DeviceChoice
    machine: str
    network: int  # Its namespace.
    polars_version: str
    cards: tuple[bytes, ...] = ()  # By ordinal, which may differ between ranks.
    why_no_cards: str = ""


@dataclass(frozen=True)
class Seat:
    device: DeviceChoice
    ranks_on_device: int
    ranks_on_machine: int
    is_loopback_enough: bool

    def share_of(self, options: StreamingOptions, device: _core.Device) -> StreamingOptions:
        def part(name: str, total: int, ranks: int) -> int:
            size = parse_size(name, getattr(options, name), allow_zero=True)
            return size.bytes_of(total) // ranks

        card = device.total_bytes, self.ranks_on_device
        return replace(
            options,
            device_memory_limit=max(1, part("device_memory_limit", *card)),
            cache_size="auto" if options.cache_size == "auto" else part("cache_size", *card),
            host_memory_limit=part("host_memory_limit", host_memory_bytes(), self.ranks_on_machine),
        )


def survey(choice: DeviceChoice) -> Site:
    try:
        machine = Path("/proc/sys/kernel/random/boot_id").read_text()
        network = os.stat("/proc/self/ns/net").st_ino
    except OSError:
        machine, network = socket.gethostname(), 0
    count, why_none = (0, "") if choice == "host" else _core.count_gpus()
    cards = tuple(map(_uuid, range(count)))
    return Site(choice, machine, network, pl.__version__, cards, why_none)


def assign_seats(sites: Sequence[Site]) -> list[Seat]:
    """With "auto", each rank takes the emptiest card that it can see."""
    devices: list[tuple[DeviceChoice, object]] = []
    on_device: Counter[object] = Counter()
    for rank, site in enumerate(sites):
        choice = site.choice
        if site.polars_version != pl.__version__:
            raise RuntimeError(
                f"rank {rank} has Polars {site.polars_version}, not {pl.__version__}"
            )
        if choice == "host":
            devices.append((choice, site.machine))
        elif choice == "auto":
            if not site.cards:
                raise NoGpuError(f"rank {rank} has no usable GPU ({site.why_no_cards})")
            card = min(site.cards, key=on_device.__getitem__)
            devices.append((site.cards.index(card), card))
        elif choice < len(site.cards):
            devices.append((choice, site.cards[choice]))
        else:
            found = site.why_no_cards or f"it sees {len(site.cards)}"
            raise RuntimeError(f"rank {rank} has no GPU {choice} ({found})")
        on_device[devices[-1][1]] += 1
    on_machine = Counter(site.machine for site in sites)
    is_local = len({(site.machine, site.network) for site in sites}) == 1
    return [
        Seat(device, on_device[identity], on_machine[site.machine], is_local)
        for site, (device, identity) in zip(sites, devices, strict=True)
    ]


def count_local_gpus() -> int:
    count, why_none = _core.count_gpus()
    if count == 0:
        raise NoGpuError(f"there is no usable GPU ({why_none})")
    return count


def _uuid(ordinal: int) -> bytes:
    """Asks the driver, since opening a device would take some of its memory."""
    driver = ctypes.CDLL("libcuda.so.1")
    handle, uuid = ctypes.c_int(), ctypes.create_string_buffer(16)
    if driver.cuDeviceGet(ctypes.byref(handle), ordinal) or driver.cuDeviceGetUuid_v2(uuid, handle):
        raise RuntimeError(f"the driver cannot identify GPU {ordinal}")
    return uuid.raw
