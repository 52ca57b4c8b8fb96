"""The progress bar of a long query."""

from headrace._progress.bar import ProgressBar

__all__ = ["ProgressBar"]
