"""`headrace bench operators`."""

from __future__ import annotations

import argparse

from headrace._bench.operators.data import CASES, KEYS, USUAL_CASES, USUAL_KEYS
from headrace._bench.operators.run import PEERS, format_figures, run
from headrace._cli.arguments import AddParser, add_device, gpu_or_host, positive_integer
from headrace._cli.json_option import add_json, check_json, write_json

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
    add_json(parser)
    add_device(parser)
    parser.set_defaults(run=_run)


def _run(arguments: argparse.Namespace) -> int:
    check_json(arguments.json)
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
    write_json(arguments.json, figures)
    return int(any(case["check"] != "ok" for case in figures["cases"]))
