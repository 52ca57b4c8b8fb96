"""File sinks. The device encodes what it can, and Polars writes the rest."""

from __future__ import annotations

import polars as pl

from headrace._batches import place_streamed
from headrace._call import Call
from headrace._sinks.by_polars import write_in_polars
from headrace._sinks.lazy import lazy_sink_at
from headrace._sinks.on_device import write_on_device
from headrace._sinks.sink import Sink

__all__ = ["Sink", "lazy_sink_at", "sink_to_file", "write_on_device"]


def sink_to_file(call: Call, lf: pl.LazyFrame, sink: Sink) -> None:
    call.check_target(sink.target)
    sink.check_extension()
    translation = place_streamed(call, lf)
    if translation is None or not write_on_device(call, lf, translation, sink):
        write_in_polars(call, lf, translation, sink)
