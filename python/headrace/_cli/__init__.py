"""The `headrace` command."""

from __future__ import annotations

import sys
from collections.abc import Sequence

from polars.exceptions import PolarsError

from headrace._cli import bench, demo, doctor, run
from headrace._cli.parser import Parser
from headrace._errors import UnsupportedError

_INTERRUPTED = 130


def main(arguments: Sequence[str] | None = None) -> int:
    parser = Parser(prog="headrace", description="A streaming GPU engine for Polars.")
    commands = parser.add_subparsers(required=True, metavar="command")
    for module in (demo, doctor, run, bench):
        module.add_command(commands.add_parser)
    parsed = parser.parse_args(arguments)
    try:
        status: int = parsed.run(parsed)
    except KeyboardInterrupt:
        return _INTERRUPTED
    except (MemoryError, OSError, PolarsError, RuntimeError, UnsupportedError) as error:
        print(f"headrace: {error}", file=sys.stderr)
        return 1
    return status
