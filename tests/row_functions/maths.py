import polars as pl

from headrace._translate.registry import POLARS_RELEASE
from support.engines import POLARS_2


def expressions():
    b, i, w, f, g, s = map(pl.col, "biwfgs")
    for x in (f, g):
        yield from [x.sqrt(), x.cbrt(), x.exp(), x.log(x), x.log1p(), x.pow(x), pl.arctan2(x, x)]
        yield from [x.round_sig_figs(2), x.sign(), pl.max_horizontal(x, 1)]
    yield from (getattr(f, a + name)() for a in ("", "arc") for name in ("sin", "cos", "tan"))
    yield from (getattr(f, a + name)() for a in ("", "arc") for name in ("sinh", "cosh", "tanh"))
    yield from [w.pow(i), w.sign(), w.bitwise_leading_ones(), b.bitwise_trailing_zeros()]
    yield from [f.is_close(g), i.reinterpret(signed=False), pl.min_horizontal(s, s.str.head(1))]
    yield f.cast(pl.Float16)
    yield from [s.replace({"a": "b"}), i.replace({1: None, 2: 3})]
    yield from (getattr(f, name)() for name in ("erf", "erfc") if hasattr(f, name))
    if hasattr(f, "bin_intervals"):
        yield f.bin_intervals([0.0, 1.0], labels=False)
    if POLARS_RELEASE >= (2, 2):
        yield w.round_sig_figs(2)
    if POLARS_2:
        yield from [pl.sql_expr("div(w, w)"), pl.sql_expr("f % f")]
