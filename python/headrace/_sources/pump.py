"""Moves a source's batches into a native query, on a thread of its own."""

from __future__ import annotations

import os
from contextlib import closing

from headrace import _core
from headrace._sources.source import Source
from headrace._sources.threads import start_reader
from headrace._stored import export_columns


class Pump:
    """The source is called when the scan starts, and then kept one batch ahead of it."""

    def __init__(self, source: Source, columns: list[str]) -> None:
        self.stream = _core.FrameStream()
        self.failure: BaseException | None = None  # Set only if the scan has come to it.
        self._source = source
        self._columns = columns
        self._is_awaited = False
        start_reader(self._run)

    def _run(self) -> None:
        try:
            if self._wait_until_wanted():
                self._pump()
        except BaseException as error:
            if self._wait_until_wanted():
                self.failure = error
                self.stream.fail()

    def _pump(self) -> None:
        with closing(self._source.batches()) as batches:
            for batch in batches:
                columns = export_columns(batch.get_column(name) for name in self._columns)
                if not self._wait_until_wanted():
                    return
                self.stream.offer(columns, batch.height)
                self._is_awaited = False
        if self._wait_until_wanted():
            self.stream.end()

    def _wait_until_wanted(self) -> bool:
        if not self._is_awaited and not self.stream.is_closed:
            os.eventfd_read(self.stream.doorbell)
            self._is_awaited = True
        return not self.stream.is_closed
