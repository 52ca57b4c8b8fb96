"""Dates and times as text, and back. Formats are data, so they all share a few kernels."""

import random

import polars as pl
import pytest

from support.differential import assert_fails_alike, assert_falls_back, assert_matches
from support.engines import FULL, POLARS_2

a = pl.col("a")
DATE_PARTS = (
    "%Y %-Y %_Y %C %y %G %g %q %m %-m %b %B %h %d %e %a %A %w %u %U %W %V %j %_j %D %x %F %v"
)
TIME_PARTS = "%H %k %I %l %P %p %M %-S %f %-f %.f %.3f %.6f %.9f %3f %6f %9f %R %T %X %r é%%%n%t"
ZONE_PARTS = "%z %:z %::z %:::z %+ %s %0s %c"
FORMATS = [
    *["%Y-%m-%d", "%Y%m%d", "%d/%m/%y", "%B %e, %Y", "%d %b %Y", "%Y-%m", "%y", "%Y %j", "%a %F"],
    *["%F %T", "%FT%T%.f", "%Y%m%d%H%M%S%3f", "%D %I:%M %p", "%A %v %T.%f", "%c", "%s", "%s%.3f"],
    *["%F %u %R %Z", "%w é %-d.%-m.%Y", "%F %T%z", "%F %R %#z", "%+", "%H:%M:%S%.6f", "%r", "%H%M"],
]


def moments(count):
    rng = random.Random(0)
    spans = [10**3, 10**11, 4 * 10**12, 10**14, 8 * 10**15]
    stored = [
        rng.randint(-span, span) // step * step for span in spans for step in [1, 1000] * count
    ]
    return pl.Series("a", [*stored, None]).cast(pl.Datetime("ms"))


def test_formatting():
    frame = moments(150).to_frame().lazy()
    fine = a.cast(pl.Int64).cast(pl.Datetime("ns"))
    zoned = fine.dt.convert_time_zone("America/St_Johns")
    expressions = [
        a.dt.date().dt.to_string(DATE_PARTS),
        fine.dt.time().dt.to_string(TIME_PARTS),
        a.dt.to_string(f"{DATE_PARTS} {TIME_PARTS} %s %_s"),
        a.dt.replace_time_zone("UTC").dt.to_string(f"{ZONE_PARTS} %Z"),
        zoned.dt.to_string(ZONE_PARTS),
        fine.dt.to_string("iso:strict"),
        fine.dt.time().dt.to_string(),
        *(x.cast(pl.String) for x in [a, a.dt.date(), fine.dt.time(), zoned]),
    ]
    query = frame.select(x.alias(str(i)) for i, x in enumerate(expressions))
    assert_matches(query, configurations=["default"])


def test_formatting_durations():
    counts = [0, 1, 999, 1000, 60_000, 3_600_000, 86_400_000, 86_400_010, 90_061_500]
    stored = [sign * count * 1000**k for count in counts for sign in (1, -1) for k in range(3)]
    query = pl.LazyFrame({"a": [*stored, 2**63 - 1, None]}).select(
        a.cast(pl.Duration(unit)).dt.to_string(form).alias(unit + form)
        for unit in ["ms", "us", "ns"]
        for form in ["iso", "polars"]
    )
    assert_matches(query, configurations=["default"])


def damaged(text, rng):
    at = rng.randint(0, len(text))
    piece = rng.choice([*"0123456789 -+:.Zx\u2003\u2212", "", "", "60", "UTC"])
    return rng.choice([text[:at] + piece + text[at + rng.randint(0, 2) :], text.swapcase()])


def texts_for(pattern):
    rng = random.Random(pattern)
    shown = moments(40 if FULL else 12).drop_nulls().dt.replace_time_zone("UTC")
    texts = shown.dt.to_string(pattern.replace("%#z", "%:::z")).to_list()
    texts = [x.replace("+00", rng.choice(["+00", "-03", "+23"])) for x in texts]
    return [*texts, *(damaged(text, rng) for text in texts * 4), "", None]


@pytest.mark.filterwarnings("ignore:Detected the pattern")
@pytest.mark.parametrize("dtype", [pl.Date, pl.Time, pl.Datetime("ms"), pl.Datetime("ns")], ids=str)
def test_parsing(dtype):
    for pattern in FORMATS:
        frame = pl.LazyFrame({"a": texts_for(pattern)})
        for exact in [True] if dtype == pl.Time else [True, False]:
            query = frame.select(a.str.strptime(dtype, pattern, strict=False, exact=exact))
            assert_matches(query, configurations=["default"])


def test_parsing_in_a_zone():
    frame = pl.LazyFrame({"a": ["2021-10-31 02:30", "2021-06-01 00:00", None]})
    parsed = a.str.to_datetime("%F %R", time_zone="Europe/Berlin", ambiguous="latest")
    assert_matches(frame.select(parsed), configurations=["default"])
    assert_fails_alike(frame.select(a.str.to_date("%F")), configurations=["default"])


@pytest.mark.parametrize(
    ("dtype", "usual", "unusual"),
    [
        (pl.Date, ["2020-01-02", "2020/1/2", None], "02-01-2020"),
        (pl.Time, ["01:02:03", "1:2:3.5"], "01:02"),
        (
            pl.Datetime("ms"),
            ["2020-01-02", "2020.01.02 03:04", "2020-01-02T03:04:05.123456", "2020/01/02 03:04:05"],
            "02-01-2020 03:04",
        ),
    ],
    ids=["date", "time", "datetime"],
)
def test_inferred_formats(dtype, usual, unusual):
    parsed = a.str.strptime(dtype)
    assert_matches(pl.LazyFrame({"a": usual}).select(parsed), configurations=["default"])
    assert_falls_back(pl.LazyFrame({"a": [unusual]}).select(parsed), "ISO order")


@pytest.mark.filterwarnings("ignore:Casting from String")
@pytest.mark.skipif(POLARS_2, reason="Polars 2 has no such cast")
def test_casting_to_a_date():
    query = pl.LazyFrame({"a": texts_for("%F")}).select(a.cast(pl.Date, strict=False))
    assert_matches(query, configurations=["default"])


def test_week_numbers_are_not_parsed():
    query = pl.LazyFrame({"a": ["2020 1 1"]}).select(a.str.to_date("%G %V %u"))
    assert_falls_back(query, "parsing with the format")
