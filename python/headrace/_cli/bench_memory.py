"""`headrace bench memory`."""

from __future__ import annotations

import argparse

from headrace._bench import memory
from headrace._cli.arguments import AddParser, add_device, gpu_or_host, positive_integer
from headrace._cli.json_option import add_json, check_json, write_json

_GPU_ROWS = 32_000_000
_HOST_ROWS = 200_000


def add_command(add_parser: AddParser) -> None:
    parser = add_parser("memory", help="compare memory resources")
    add = parser.add_argument
    add("--rows", type=positive_integer, help=f"the query's rows; {_GPU_ROWS:,} on a GPU")
    add("--runs", type=positive_integer, default=5, help="the query's runs after its first")
    add("--milliseconds", type=positive_integer, default=200, help="for each allocation rate")
    add("--managed", action="store_true", help="add managed memory, which is unverified on a GPU")
    add_json(parser)
    add_device(parser)
    parser.set_defaults(run=_run)


def _run(arguments: argparse.Namespace) -> int:
    check_json(arguments.json)
    device = gpu_or_host(arguments.device)
    figures = memory.run(
        device,
        rows=arguments.rows or (_HOST_ROWS if device == "host" else _GPU_ROWS),
        runs=arguments.runs,
        seconds=arguments.milliseconds / 1000,
        managed=arguments.managed,
    )
    print(memory.format_figures(figures))
    write_json(arguments.json, figures)
    return int(any(query["check"] != "ok" for query in figures["query"].values()))
