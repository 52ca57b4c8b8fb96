"""Each family of windows equals Polars' on a whole frame, in partitions and in groups."""

import polars as pl
import pytest

from support.differential import assert_matches
from support.engines import FULL, POLARS_2

g, h, t, i, f, odd, s, row = map(pl.col, ["g", "h", "t", "i", "f", "odd", "s", "row"])
money, day, flag = i.cast(pl.Decimal(10, 2)), t.cast(pl.Date), i > 0

SAME_LENGTH = {
    "cumulative": [
        *(x.cum_sum() for x in [i, f, flag, i.cast(pl.Int32), t.cast(pl.Duration("ms"))]),
        (money if POLARS_2 else i.cast(pl.Decimal(38, 2))).cum_sum(),
        *(x.cum_min() for x in [odd, flag, money]),
        *(x.cum_max() for x in [odd, day, *([s] if POLARS_2 else [])]),
        t.cast(pl.UInt64).cum_prod(),
        i.cum_sum(reverse=True),
        s.cum_count(reverse=True),
        pl.int_range(pl.len()),
    ],
    "shifts": [
        *[s.shift(), s.shift(1, fill_value="x"), day.diff(), f.pct_change(), flag.rle_id()],
        *[i.shift(-2), money.diff(-2), t.cast(pl.UInt8).diff(-2)],
        i.shift(300),
        i.shift(-300, fill_value=i.max()),
        row.shift(pl.len() // 2),
    ],
    "fills": [
        *[s.forward_fill(), money.forward_fill(), f.cast(pl.Float32).forward_fill(1)],
        *[i.cast(pl.Int8).backward_fill(), s.backward_fill(2)],
        *[i.fill_null(strategy="mean"), s.fill_null(strategy="max")],
        *[odd.interpolate(), day.interpolate(), i.interpolate("nearest")],
    ],
    "ranks": [
        *(i.rank(method) for method in ["average", "min", "max", "dense", "ordinal"]),
        *[odd.rank("min", descending=True), s.rank("dense")],
        *[s.is_first_distinct(), s.is_last_distinct(), t.is_unique(), t.is_duplicated()],
    ],
    "orders": [
        s.reverse(),
        odd.sort(descending=True, nulls_last=True),
        row.sort_by(i, s, descending=[True, False], maintain_order=True),
        i.sort().cum_sum() + i,
        i.gather(pl.int_range(pl.len()) // 2),
    ],
    "rolling": [
        i.rolling_sum(6, min_samples=0, center=True),
        odd.rolling_min(3, min_samples=1),
        day.rolling_max(3),
        f.rolling_mean(4, min_samples=1),
        odd.rolling_sum(5, min_samples=2),
    ],
    "approximate rolling": [
        odd.rolling_std(3, min_samples=1, ddof=0, center=True),
        f.rolling_var(2),
        f.rolling_median(3, min_samples=1),
        row.rolling_quantile(0.3, window_size=4, min_samples=1),
        row.rolling_mean(3, weights=[1, 2, 4], min_samples=1),
        i.rolling_rank(3, min_samples=2),
    ],
    "approximate smoothing": [
        odd.ewm_mean(alpha=0.3, ignore_nulls=True),
        f.ewm_mean(alpha=0.3, adjust=False, min_samples=3),
        f.ewm_mean_by(row * -3, half_life="7i"),
        *([f.ewm_std(alpha=0.1), odd.ewm_sum(alpha=0.3)] if POLARS_2 else []),
    ],
}
OTHER_LENGTH = {
    "aggregates": [
        (row - row.min()).max(),
        i.filter(i > 4).first(),
        i.filter(i > 4).head(2).sum(),
        row.sort_by(t, maintain_order=True).last(),
        i.unique().sum(),
        i.cum_sum().over(h).max(),
        i.sum().cum_sum(),
        pl.lit(2).sum(),
        s.get(-1),
        s.index_of("ab"),
    ],
    "subsets": [
        (i.filter(flag) - i.filter(flag).shift()).abs().sum(),
        (i.head(3) + t.tail(3)).cum_sum().max(),
        s.unique(maintain_order=True).last(),
        i.top_k(3).sum(),
        i.gather_every(3, 1).append(t).slice(-400, pl.len() // 2).sum(),
        (pl.lit(pl.Series([1, 2, None])) * i.max()).sum(),
        i.sort().search_sorted(t // 9).cum_sum().max(),
    ],
    "new rows": [
        pl.int_range(i.min().fill_null(0), 9, 2).sum(),
        s.extend_constant("x", pl.len() // 2).count(),
        pl.linear_space(0, row.max(), pl.len()).max(),
        flag.rle().struct.field("len").max(),
        s.value_counts(sort=True).struct.field("count").first(),
    ],
}
FAMILIES = SAME_LENGTH | OTHER_LENGTH
PLACES = {
    "select": lambda lf, named: lf.select(**named),
    "over": lambda lf, named: lf.with_columns(**{n: x.over(g) for n, x in named.items()}),
    "ordered": lambda lf, named: lf.select(
        **{n: x.over(g, h, order_by=t, descending=True) for n, x in named.items()}
    ),
    "agg": lambda lf, named: lf.group_by(g, maintain_order=True).agg(**named),
}
CONFIGURATIONS = ["spilling", "3 ranks", "tiny chunks"]
# The families take the configurations in turn, and without FULL the places too.
CASES = [
    (family, place, CONFIGURATIONS[(turn + index * FULL) % len(CONFIGURATIONS)])
    for turn, family in enumerate(FAMILIES)
    for index, place in enumerate(PLACES)
    if FULL or index == (turn + 1) % len(PLACES)
]


@pytest.mark.parametrize(("family", "place", "configuration"), CASES)
def test_a_family_matches_polars(frame, family, place, configuration):
    named = {f"x{index}": x for index, x in enumerate(FAMILIES[family])}
    query = PLACES[place](frame, named)
    approximate = list(named) if family.startswith("approximate") else []
    if approximate and place == "agg":
        query = query.explode(approximate, empty_as_null=False)
    assert_matches(query, approximate=approximate, configurations=[configuration])
