"""`headrace bench memory`."""

from __future__ import annotations

import argparse
import json
from pathlib import Path

from headrace._bench import memory
from headrace._bench.store import write_atomically
from headrace._cli.arguments import AddParser, add_device, gpu_or_host, positive_integer

_GPU_ROWS = 32_000_000
_HOST_ROWS = 200_000


def add_command(add_parser: AddParser) -> None:
    parser = add_parser("memory", help="compare memory resources")
    add = parser.add_argument
    add("--rows", type=positive_integer, help=f"the query's rows; {_GPU_ROWS:,} on a GPU")
    add("--runs", type=positive_integer, default=5, help="the query's runs after its first")
    add("--milliseconds", type=positive_integer, default=200, help="for each allocation rate")
    add("--managed", action="store_true", help="add managed memory, which is unverified on a GPU")
    add("--json", type=Path, metavar="FILE", help="also write every figure here")
    add_device(parser)
    parser.set_defaults(run=_run)


def _run(arguments: argparse.Namespace) -> int:
    if arguments.json and not arguments.json.parent.is_dir():
        raise FileNotFoundError(f"there is no folder for {arguments.json}")
    device = gpu_or_host(arguments.device)
    figures = memory.run(
        device,
        rows=arguments.rows or (_HOST_ROWS if device == "host" else _GPU_ROWS),
        runs=arguments.runs,
        seconds=arguments.milliseconds / 1000,
        managed=arguments.managed,
    )
    print(memory.format_figures(figures))
    if arguments.json:
        write_atomically(arguments.json, json.dumps(figures, indent=2).encode() + b"\n")
    return int(any(query["check"] != "ok" for query in figures["query"].values()))
