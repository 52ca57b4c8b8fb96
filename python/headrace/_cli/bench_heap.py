"""`headrace bench heap`."""

from __future__ import annotations

import argparse

from headrace._bench import heap
from headrace._cli.arguments import AddParser, add_device, gpu_or_host
from headrace._cli.json_option import add_json, check_json, write_json


def add_command(add_parser: AddParser) -> None:
    parser = add_parser("heap", help="time the object heap beside malloc, arrays and arenas")
    add = parser.add_argument
    add("--parts", nargs="+", choices=list(heap.TITLES), default=list(heap.TITLES))
    add_json(parser)
    add_device(parser)
    parser.set_defaults(run=_run)


def _run(arguments: argparse.Namespace) -> int:
    check_json(arguments.json)
    figures = heap.run(gpu_or_host(arguments.device), arguments.parts)
    print(heap.format_figures(figures))
    write_json(arguments.json, figures)
    return 0
