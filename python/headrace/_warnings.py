"""Warnings that point at the user's line, not at Headrace's or Polars'."""

from __future__ import annotations

import sys
import warnings
from types import FrameType


def warn_user(message: str, category: type[Warning] = UserWarning) -> None:
    level = 1
    frame: FrameType | None = sys._getframe()
    while frame and frame.f_globals.get("__name__", "").split(".")[0] in ("headrace", "polars"):
        frame = frame.f_back
        level += 1
    warnings.warn(message, category, stacklevel=level)
