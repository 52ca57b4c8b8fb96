"""Float16 and UInt128, which the engine stores as other types."""

import operator as op

import polars as pl
import pytest

from headrace._translate.registry import POLARS_RELEASE
from support.cases import Case, assert_cases
from support.data import draw, edge_values
from support.differential import assert_falls_back, assert_matches
from support.engines import sample

HALF, WIDE = pl.Float16(), pl.UInt128()
EDGES = [65504.0, 65519.9, 65520.0, 2**-24, 2**-25, 3 * 2**-25, 2**-14, 2049.0, 2051.0, 0.333]
FLOATS = pl.concat([pl.Series([*EDGES, 1 + 2**-11 + 2**-40]), edge_values(pl.Float64())])
HALVES = FLOATS.cast(HALF).unique(maintain_order=True)
SMALL = pl.Series([0, 1, 7, 300, 2**64, 10**38, 2**127 - 1, None], dtype=WIDE)
LARGE = pl.Series([2**127, 2**127 + 2**74 + 1, 2**127 + 2**103 + 1, 2**128 - 1], dtype=WIDE)
WIDES = pl.concat([LARGE, SMALL])
OTHERS = [pl.Boolean(), pl.Int8(), pl.UInt64(), pl.Int128(), pl.Float32(), pl.Float64()]
x = pl.col("x")


def casts(source, target):
    yield Case(lambda a: a.cast(target, strict=False), source)
    if not (source.dtype.is_float() and target == WIDE):
        yield Case(lambda a: a.cast(target, wrap_numerical=True), source)


def test_casts():
    pairs = [(own, other) for own in (HALVES, WIDES) for other in [*OTHERS, pl.Decimal(38, 0)]]
    pairs += [(edge_values(other), own) for own in (HALF, WIDE) for other in OTHERS]
    pairs += [(FLOATS, HALF), (WIDES, HALF), (HALVES, WIDE), (SMALL, pl.String())]
    pairs += [(WIDES.cast(pl.Float64), WIDE)]
    cases = [case for pair in pairs for case in casts(*pair)]
    assert_cases([*cases, Case(lambda a: a.cast(WIDE), pl.Int8())])


def test_float16_rounds_after_each_step():
    operators = [op.add, op.sub, op.mul, op.truediv, op.floordiv, op.mod, op.lt, op.eq]
    cases = [Case(apply, HALVES, HALVES) for apply in [*operators, pl.max_horizontal]]
    cases += [Case(lambda a, f=f: f(a, 0.3), HALVES) for f in operators]
    cases += [Case(lambda a, b: a * b + a, HALVES, HALVES), Case(lambda a: a.clip(-1, 2), HALVES)]
    cases += [Case(lambda a, n=n: a.round(n), HALVES) for n in (0, 1, 4, 10, 11)]
    names = "neg abs sign truncate is_nan sqrt cbrt exp log log1p sin arctan tanh"
    assert_cases([*cases, *(Case(getattr(pl.Expr, name), HALVES) for name in names.split())])


def test_uint128_arithmetic():
    operators = [op.add, op.sub, op.mul, op.truediv, op.and_, op.or_, op.xor, op.lt, op.eq]
    cases = [Case(apply, WIDES, WIDES) for apply in [*operators, pl.min_horizontal]]
    cases += [Case(apply, SMALL, SMALL) for apply in (op.floordiv, op.mod)]
    cases += [Case(apply, WIDES) for apply in (op.inv, pl.Expr.bitwise_leading_zeros)]
    cases += [Case(lambda a: a.is_in(LARGE.implode()), WIDES)]
    cases += [Case(lambda a: a > pl.lit(LARGE[1:2]).first(), WIDES), Case(lambda a: a + 3, WIDES)]
    assert_cases(cases)


def test_what_outgrows_int128_is_left_to_polars():
    assert_falls_back(pl.LazyFrame({"x": WIDES}).select(x // x), "outgrows Int128")
    assert_falls_back(pl.LazyFrame({"x": HALVES}).select(x.cast(pl.String)), "a cast from")


@pytest.mark.parametrize("values", [HALVES.filter(HALVES != 0), WIDES], ids=["half", "wide"])
def test_keys_and_items(values):
    frame = pl.LazyFrame({"x": draw(values, 300)}).with_row_index()
    nested = frame.select(x, pl.struct(pl.concat_list(x, x.shift())).alias("nested"))
    queries = [
        frame.sort("x", descending=True, maintain_order=True),
        frame.group_by("x", maintain_order=True).agg(pl.len(), x.max().alias("most")),
        frame.join(frame.unique("x", keep="first"), "x", maintain_order="left"),
        nested.collect().lazy().select(pl.col("nested").struct.field("x").list.sort(), "nested"),
    ]
    for query in [queries[0], *sample(queries[1:], 1, seed=len(values))]:
        assert_matches(query, configurations=["3 ranks"])


def test_aggregates():
    halves = pl.Series([1.0, 0.25, 3.5, None], dtype=HALF)
    frame = pl.LazyFrame({"x": draw(halves, 5000), "y": draw(WIDES, 5000)})
    both, y = pl.all(), pl.col("y")
    exact = [both.sum(), both.min(), both.median(), x.mean(), x.std(), y.bitwise_xor()]
    exact += [both.cum_sum().last(), both.cum_max().last()] if POLARS_RELEASE >= (2, 2) else []
    query = frame.select(each.name.suffix(str(n)) for n, each in enumerate(exact))
    assert_matches(query, configurations=["default"])
