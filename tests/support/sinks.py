"""Frames for the sinks to write, and a way to write them that allows no fallback."""

import datetime as dt
import random
from decimal import Decimal

import polars as pl

from support.engines import make_engine

WORDS = [
    *("", "a", "twelve bytes", "thirteen bytes", 'say "hi"', "a,b;c", "two\nlines\r", "tab\t\\"),
    *("\x00\x01\x08\x0b\x0c\x1f\x7f", "naïve 日本語 🌊", "é" * 50, "z" * 100),
]
FLOATS = [0.0, -0.0, 1.5, -2.5, 0.125, 0.1, 1e-7, 123456.789, 1e15, 1e17, 5e-324, 0.005]
SPECIAL_FLOATS = [float("nan"), float("inf"), float("-inf")]
SIZE = pl.Enum(["small", "medium", "a rather large size", "unused"])


def integers(bits, signed):
    low = -(2 ** (bits - 1)) if signed else 0
    return [low, low + 2**bits - 1, 0, 1, 100]


def samples():
    """Some values of each plain type."""
    moments = [dt.datetime(1969, 12, 31, 23, 59, 59, 999000), dt.datetime(2024, 7, 1, 12)]
    moments += [dt.datetime(2001, 2, 3, 4, 5, 6, 789123), dt.datetime(1900, 1, 1)]
    return {
        pl.Null(): [None],
        pl.Boolean(): [True, False],
        **{getattr(pl, f"Int{b}")(): integers(b, True) for b in (8, 16, 32, 64, 128)},
        **{getattr(pl, f"UInt{b}")(): integers(b, False) for b in (8, 16, 32, 64, 128)},
        pl.Float16(): [0.0, -0.0, 1.5, 65504.0, 6e-8, -3e-5, *SPECIAL_FLOATS],
        pl.Float32(): FLOATS + SPECIAL_FLOATS,
        pl.Float64(): FLOATS + SPECIAL_FLOATS,
        **{
            pl.Decimal(digits, 2): [
                Decimal(text) for text in ("0.00", "-0.05", "9" * (digits - 2), "-" + "9" * 3)
            ]
            for digits in (5, 15, 20, 38)
        },
        pl.Date(): [moment.date() for moment in moments],
        pl.Time(): [moment.time() for moment in moments],
        pl.Datetime("ms"): moments,
        pl.Datetime("ns"): moments,
        pl.Datetime("us", "Europe/Amsterdam"): [each.replace(tzinfo=dt.UTC) for each in moments],
        pl.Duration("us"): [dt.timedelta(0), dt.timedelta(days=2), dt.timedelta(seconds=-1.25)],
        pl.String(): WORDS,
        pl.Binary(): [b"", b"\xfe" * 70, b"\x00\xfe", b"a long run of bytes"],
        pl.Categorical(): WORDS,
        SIZE: SIZE.categories.to_list()[:3],
    }


NESTED = [
    pl.List(pl.Int64),
    pl.List(pl.Boolean),
    pl.List(pl.Null),
    pl.List(pl.List(pl.String)),
    pl.List(pl.Decimal(5, 2)),
    pl.List(SIZE),
    pl.Array(pl.Float32, 2),
    pl.Array(pl.List(pl.Int8), 2),
    pl.Struct({"a": pl.UInt16, "b": pl.Struct({"c": pl.String, "d": pl.Decimal(20, 2)})}),
    pl.List(pl.Struct({"e": pl.List(pl.Date), "f": pl.Categorical()})),
    pl.Struct({"g": pl.List(pl.Float16), "h": pl.UInt128, "i": pl.Binary}),
]


def frame_of(dtypes, rows, seed=0):
    chooser, plain = random.Random(seed), samples()

    def lists(inner, lengths):
        items = pl.lit(column(inner, 40).implode()).first()
        starts = pl.Series(chooser.choices(range(36), k=len(lengths)))
        places = pl.DataFrame({"start": starts, "length": lengths}).with_columns(items=items)
        return places.select(pl.col("items").list.slice("start", "length")).to_series()

    def column(dtype, count):
        """With a null in about every fifth place, at every depth."""
        if isinstance(dtype, pl.Struct):
            fields = {field.name: column(field.dtype, count) for field in dtype.fields}
            values = pl.DataFrame(fields).to_struct()
        elif isinstance(dtype, pl.Array):
            values = lists(dtype.inner, [dtype.size] * count).list.to_array(dtype.size)
        elif isinstance(dtype, pl.List):
            values = lists(dtype.inner, chooser.choices(range(4), k=count))
        else:
            dtype = dtype() if isinstance(dtype, type) else dtype
            values = pl.Series(chooser.choices(plain[dtype], k=count), dtype=dtype)
        return values.gather([None if chooser.random() < 0.2 else i for i in range(count)])

    return pl.DataFrame({f"c{i}": column(dtype, rows) for i, dtype in enumerate(dtypes)})


def write(query, kind, target, *, engine=None, **options):
    engine = engine or make_engine()
    getattr(query.lazy(), f"sink_{kind}")(target, engine=engine, **options)
    assert not engine.last_report.fallbacks
    assert engine.last_report.operators[-1].name == "file_sink"
    return target
