"""The periods of a time zone, read from Polars, whose database need not be the system's.

Polars is asked for the offset on every day of the years in which it knows changes. Each day with a
change is then searched by hours, minutes and seconds. No zone has undone a change within a day.
"""

from __future__ import annotations

import bisect
import datetime as dt
import functools
import struct

import polars as pl

from headrace._translate.dtypes import SECONDS_IN_DAY
from headrace._translate.step import WALKER_ERRORS, Refusal

_FIRST, _LAST = (int(dt.datetime(year, 1, 1, tzinfo=dt.UTC).timestamp()) for year in (1800, 2110))
_PERIOD = struct.Struct("<qii")
_STEPS = (SECONDS_IN_DAY, 3600, 60, 1)


@functools.lru_cache(maxsize=64)
def zone_table(zone: str) -> bytes:
    """As an array of `row::ZonePeriod`."""
    starts, length = pl.LazyFrame({"start": [_FIRST]}), _LAST - _FIRST
    first = _with_offsets(starts, zone)
    for step in _STEPS:
        steps = pl.LazyFrame().select(step=pl.int_range(0, length + 1, step))
        samples = starts.join(steps, how="cross", maintain_order="left_right")
        samples = _with_offsets(samples.with_columns(pl.col("start") + pl.col("step")), zone)
        offsets = pl.col("offset", "saving")
        changed = samples.filter(pl.col("step") > 0, pl.any_horizontal(offsets != offsets.shift()))
        starts, length = changed.select(pl.col("start") - step), step
    periods = pl.concat([first, changed.drop("step")])
    try:
        rows = periods.collect(engine="in-memory").rows()
    except WALKER_ERRORS as error:
        raise Refusal(f"Polars gives no offsets for the time zone {zone}: {error}") from error
    return b"".join(_PERIOD.pack(*row) for row in rows)


def zone_periods(zone: str) -> list[tuple[int, int, int]]:
    """Each one's start, offset and daylight saving, in seconds."""
    return list(_PERIOD.iter_unpack(zone_table(zone)))


def agrees(zone: str, moment: dt.datetime) -> bool:
    """Whether Polars gives the moment the offset that Python does."""
    periods = zone_periods(zone)
    later = bisect.bisect_right(periods, moment.timestamp(), lo=1, key=lambda period: period[0])
    return dt.timedelta(seconds=periods[later - 1][1]) == moment.utcoffset()


def _with_offsets(moments: pl.LazyFrame, zone: str) -> pl.LazyFrame:
    moment = (pl.col("start") * 1000).cast(pl.Datetime("ms", "UTC")).dt.convert_time_zone(zone)
    saving = moment.dt.dst_offset().dt.total_seconds()
    base = moment.dt.base_utc_offset().dt.total_seconds()
    return moments.with_columns(offset=base + saving, saving=saving)
