"""The threads that read sources. One that hangs must not keep the program from ending."""

from __future__ import annotations

import atexit
import contextvars
import threading
import time
from collections.abc import Callable

_NAME = "headrace-source"
_PATIENCE_AT_EXIT_SECONDS = 5


def start_reader(read: Callable[[], None]) -> None:
    run = contextvars.copy_context().run
    threading.Thread(target=run, args=[read], name=_NAME, daemon=True).start()


# It runs after the queries are closed. A reader may still be a batch ahead, in a library that
# aborts the process if the interpreter ends under it.
@atexit.register
def _wait_for_readers() -> None:
    deadline = time.monotonic() + _PATIENCE_AT_EXIT_SECONDS
    for thread in threading.enumerate():
        if thread.name == _NAME:
            thread.join(max(deadline - time.monotonic(), 0))
