"""`headrace bench latency`."""

from __future__ import annotations

import argparse
from pathlib import Path

from headrace._bench import latency
from headrace._bench.queries import PDSH
from headrace._cli.arguments import (
    AddParser,
    add_device,
    gpu_or_host,
    positive_integer,
    scale_factor,
)
from headrace._cli.json_option import add_json, check_json, write_json


def add_command(add_parser: AddParser) -> None:
    parser = add_parser(
        "latency",
        help="time a tiny query, PDS-H on a warm cache, and a process's first query",
        formatter_class=argparse.ArgumentDefaultsHelpFormatter,
    )
    add = parser.add_argument
    add("--parts", nargs="+", choices=latency.PARTS, default=latency.PARTS, help="what to time")
    add("-s", "--scale-factor", type=scale_factor, default=1.0, help="1 is six million line items")
    add("--data", type=Path, default=Path("pdsh-data"), help="folder for the files")
    add("--queries", nargs="+", choices=list(PDSH), default=list(PDSH), help="which of PDS-H")
    add(
        "--runs", type=positive_integer, default=5, help="of a warm query; the tiny one has 20 each"
    )
    add_json(parser)
    add_device(parser)
    parser.set_defaults(run=_run)


def _run(arguments: argparse.Namespace) -> int:
    check_json(arguments.json)
    figures = latency.run(
        gpu_or_host(arguments.device),
        arguments.parts,
        arguments.data,
        arguments.scale_factor,
        list(dict.fromkeys(arguments.queries)),
        arguments.runs,
    )
    print(latency.format_figures(figures))
    write_json(arguments.json, figures)
    rows = [row for part in latency.PARTS for row in figures.get(part, {}).values()]
    return int(any(row["check"] != "ok" for row in rows))
