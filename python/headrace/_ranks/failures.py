"""An error on its way from a rank to the caller."""

from __future__ import annotations

import re
import traceback
from collections.abc import Iterable
from dataclasses import dataclass

from headrace._errors import CancelledError, RankLostError

_NAMES_A_RANK = re.compile(r"rank \d+: ")
_KNOWN_MODULES = ("builtins", "headrace.", "polars.exceptions")


@dataclass(frozen=True)
class Failure:
    kind: type[Exception]
    message: str
    stack: str = ""  # Only of errors that may be bugs.

    @staticmethod
    def of(error: BaseException, rank: int) -> Failure:
        kind, message = _portable_kind(error), str(error)
        if kind is not type(error):
            message = f"{type(error).__name__}: {message}".removesuffix(": ")
        if not _NAMES_A_RANK.match(message):  # Otherwise it came here from that rank.
            message = f"rank {rank}: {message}"
        is_odd = kind.__module__ == "builtins" and not issubclass(kind, OSError)
        return Failure(kind, message, "".join(traceback.format_exception(error)) if is_odd else "")

    @property
    def is_consequence(self) -> bool:
        """Whether another rank may know a better reason."""
        return self.kind in (CancelledError, RankLostError)

    def error(self) -> Exception:
        error = self.kind(self.message)
        if self.stack:
            error.add_note(self.stack)
        return error


def first_cause(failures: Iterable[Failure | None]) -> Failure | None:
    known = [failure for failure in failures if failure is not None]
    return min(known, key=lambda f: (f.is_consequence, f.kind is CancelledError), default=None)


def _portable_kind(error: BaseException) -> type[Exception]:
    """Its type, or the nearest that every process can import and make from a message."""
    if isinstance(error, KeyboardInterrupt | SystemExit):
        return CancelledError
    for kind in type(error).__mro__:
        is_known = kind.__module__.startswith(_KNOWN_MODULES) and kind is not Exception
        if is_known and issubclass(kind, Exception):
            try:
                kind("")
            except TypeError:
                continue
            return kind
    return RuntimeError
