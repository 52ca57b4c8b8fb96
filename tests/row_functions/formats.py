import polars as pl


def expressions():
    i, f, g, d, t, s = map(pl.col, "ifgdts")
    yield from (x.cast(pl.String) for x in [i, f, g, d, t])
    yield from (s.cast(dtype) for dtype in [pl.Float64, pl.Float32, pl.Decimal(20, 2)])
    yield from (i.cast(pl.Duration("us")).dt.to_string(form) for form in ["iso", "polars"])
    yield from [s.str.to_integer(base=16), s.str.to_datetime("%F")]
