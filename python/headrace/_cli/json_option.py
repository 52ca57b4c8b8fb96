"""The `--json` option of every benchmark."""

from __future__ import annotations

import argparse
import json
from pathlib import Path

from headrace._files import write_atomically


def add_json(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", type=Path, metavar="FILE", help="also write every figure here")


def check_json(path: Path | None) -> None:
    """Called first, so that a long run does not end with nowhere to go."""
    if path and not path.parent.is_dir():
        raise FileNotFoundError(f"there is no folder for {path}")


def write_json(path: Path | None, figures: object) -> None:
    if path:
        write_atomically(path, json.dumps(figures, indent=2).encode() + b"\n")
