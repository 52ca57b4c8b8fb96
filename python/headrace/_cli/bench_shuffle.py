"""`headrace bench shuffle`."""

from __future__ import annotations

import argparse

from headrace._bench import shuffle
from headrace._cli.arguments import AddParser, add_device, gpu_or_host, positive_integer
from headrace._cli.json_option import add_json, check_json, write_json

_MIB = 1 << 20


def add_command(add_parser: AddParser) -> None:
    parser = add_parser("shuffle", help="time the shuffle beside bare UCX and MPI")
    add = parser.add_argument
    add("--backends", nargs="+", choices=shuffle.BACKENDS, default=list(shuffle.BACKENDS))
    add("--ranks", type=_several, default=2, help="processes, which take the GPUs in turn")
    add("--mib", type=positive_integer, help="what each rank sends to each (1024; host: 32)")
    add("--runs", type=positive_integer, default=3)
    add_json(parser)
    add_device(parser)
    parser.set_defaults(run=_run)


def _several(text: str) -> int:
    if (ranks := positive_integer(text)) < 2:
        raise argparse.ArgumentTypeError("a shuffle needs at least 2 ranks")
    return ranks


def _run(arguments: argparse.Namespace) -> int:
    check_json(arguments.json)
    on_host = gpu_or_host(arguments.device) == "host"
    size = (arguments.mib or (32 if on_host else 1024)) * _MIB
    figures = shuffle.run(
        "host" if on_host else arguments.device,
        list(dict.fromkeys(arguments.backends)),
        arguments.ranks,
        size,
        chunk=min(size // 4, (2 if on_host else 128) * _MIB),
        runs=arguments.runs,
    )
    print(shuffle.format_figures(figures))
    write_json(arguments.json, figures)
    return int(not figures["paths"])
