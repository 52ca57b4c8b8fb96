"""`headrace bench operators`."""

from __future__ import annotations

import argparse
import json
from pathlib import Path

from headrace._bench.operators.data import CASES, KEYS, USUAL_CASES, USUAL_KEYS
from headrace._bench.operators.run import PEERS, format_figures, run
from headrace._bench.store import write_atomically
from headrace._cli.arguments import AddParser, add_device, gpu_or_host, positive_integer

_GPU_ROWS = 100_000_000
_HOST_ROWS = 100_000


def add_command(add_parser: AddParser) -> None:
    parser = add_parser("operators", help="group, join and sort in-memory frames")
    add = parser.add_argument
    add("--rows", type=positive_integer, help=f"{_GPU_ROWS:,} on a GPU")
    add("--cases", nargs="+", choices=CASES, default=USUAL_CASES, help="what to run")
    add("--keys", nargs="+", choices=KEYS, default=USUAL_KEYS, help="which keys to run it with")
    add("--peers", nargs="+", choices=PEERS, default=PEERS, help="which of Polars' engines to time")
    add("--runs", type=positive_integer, default=2, help="Headrace's runs after its first")
    add("--peer-runs", type=positive_integer, default=2, help="the faster Polars engine's runs")
    add("--json", type=Path, metavar="FILE", help="also write every figure here")
    add_device(parser)
    parser.set_defaults(run=_run)


def _run(arguments: argparse.Namespace) -> int:
    if arguments.json and not arguments.json.parent.is_dir():
        raise FileNotFoundError(f"there is no folder for {arguments.json}")
    device = gpu_or_host(arguments.device)
    figures = run(
        device,
        rows=arguments.rows or (_HOST_ROWS if device == "host" else _GPU_ROWS),
        cases=arguments.cases,
        keys=arguments.keys,
        peers=list(dict.fromkeys(arguments.peers)),
        runs=arguments.runs,
        peer_runs=arguments.peer_runs,
    )
    print(format_figures(figures))
    if arguments.json:
        write_atomically(arguments.json, json.dumps(figures, indent=2).encode() + b"\n")
    return int(any(case["check"] != "ok" for case in figures["cases"]))
