"""`headrace run`: runs a Python script whose `engine="gpu"` means Headrace."""

from __future__ import annotations

import argparse
import os
import sys
from typing import NoReturn

from headrace._cli.arguments import AddParser, add_device

# A fresh interpreter, so that the script's errors and exit status are its own. Its arguments are
# the device, the script, and the script's arguments.
_STARTER = """
import os, runpy, sys
import headrace
device = sys.argv[1]
del sys.argv[:2]
headrace.install(int(device) if device.isdecimal() else device)
sys.path.insert(0, os.path.dirname(os.path.realpath(sys.argv[0])))
runpy.run_path(sys.argv[0], run_name="__main__")
"""


def add_command(add_parser: AddParser) -> None:
    parser = add_parser("run", help='run a Python script, with engine="gpu" meaning Headrace')
    add_device(parser, auto="the first GPU, or else Polars")
    parser.add_argument("script", nargs=argparse.PARSER, help="the script, and then its arguments")
    parser.set_defaults(run=_run)


def _run(arguments: argparse.Namespace) -> NoReturn:
    script, *rest = arguments.script[arguments.script[0] == "--" :]
    if not os.path.exists(script):
        raise FileNotFoundError(f"there is no script {script}")
    python = sys.executable
    os.execv(python, [python, "-P", "-c", _STARTER, str(arguments.device), script, *rest])
