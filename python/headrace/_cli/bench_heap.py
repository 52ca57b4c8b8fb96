"""`headrace bench heap`."""

from __future__ import annotations

import argparse
import json
from pathlib import Path

from headrace._bench import heap
from headrace._bench.store import write_atomically
from headrace._cli.arguments import AddParser, add_device, gpu_or_host


def add_command(add_parser: AddParser) -> None:
    parser = add_parser("heap", help="time the object heap beside malloc, arrays and arenas")
    add = parser.add_argument
    add("--parts", nargs="+", choices=list(heap.TITLES), default=list(heap.TITLES))
    add("--json", type=Path, metavar="FILE", help="also write every figure here")
    add_device(parser)
    parser.set_defaults(run=_run)


def _run(arguments: argparse.Namespace) -> int:
    if arguments.json and not arguments.json.parent.is_dir():
        raise FileNotFoundError(f"there is no folder for {arguments.json}")
    figures = heap.run(gpu_or_host(arguments.device), arguments.parts)
    print(heap.format_figures(figures))
    if arguments.json:
        write_atomically(arguments.json, json.dumps(figures, indent=2).encode() + b"\n")
    return 0
