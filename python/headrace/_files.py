"""Files that are written whole or not at all."""

from __future__ import annotations

import os
import threading
from pathlib import Path


def write_atomically(path: Path, content: bytes) -> None:
    if path.exists() and not path.is_file():  # A pipe or a device is written to, never replaced.
        path.write_bytes(content)
        return
    path = path.resolve()
    unfinished = path.with_name(f".{path.name}.{os.getpid()}.{threading.get_native_id()}")
    try:
        unfinished.write_bytes(content)
        unfinished.replace(path)
    finally:
        unfinished.unlink(missing_ok=True)
