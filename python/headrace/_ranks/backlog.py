"""Rows that a rank has made, and that wait for their turn in a stream."""

from __future__ import annotations

import os
import pickle
import tempfile
from collections import deque
from contextlib import suppress
from typing import IO

import polars as pl

from headrace._errors import OutOfMemoryError
from headrace._options import StreamingOptions


class Backlog:
    """A queue of frames. Those beyond `room` bytes wait in a file that has no name."""

    def __init__(self, room: float, options: StreamingOptions) -> None:
        self._room = room
        self._options = options
        self._entries: deque[pl.DataFrame | int] = deque()  # Or its position in the file.
        self._file: IO[bytes] | None = None

    def put(self, frame: pl.DataFrame) -> None:
        if self._room > 0 or not self._options.spill_to_disk:
            self._room -= frame.estimated_size()
            self._entries.append(frame)
            return
        try:
            if self._file is None:
                folder = self._options.spill_directory
                if folder is not None:
                    os.makedirs(folder, exist_ok=True)
                self._file = tempfile.TemporaryFile(dir=folder)  # noqa: SIM115
            position = self._file.seek(0, os.SEEK_END)
            pickle.dump(frame, self._file)
            self._file.flush()
        except OSError as error:
            raise OutOfMemoryError(f"streamed rows cannot wait on disk: {error}") from None
        self._entries.append(position)

    def take(self) -> pl.DataFrame | None:
        if not self._entries:
            return None
        entry = self._entries.popleft()
        if isinstance(entry, pl.DataFrame):
            self._room += entry.estimated_size()
            return entry
        assert self._file is not None
        self._file.seek(entry)
        frame: pl.DataFrame = pickle.load(self._file)
        return frame

    def clear(self) -> None:
        self._entries.clear()
        if self._file is not None:
            with suppress(OSError):
                self._file.close()
            self._file = None

    def __del__(self) -> None:
        self.clear()
