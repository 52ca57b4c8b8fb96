"""Categorical and Enum, as values and keys, in frames and in files."""

import random

import polars as pl
import pytest

import headrace as hr
from support.differential import assert_fails_alike, assert_falls_back, assert_matches
from support.engines import POLARS_2, make_engine

NAMES = ["zebra", "ant", "a category whose name is not short", "", "émigré", "mole"]
SMALL = pl.Enum(NAMES)
LARGE = pl.Enum([*map(str, range(250)), *NAMES])
e, w, c, s, n = map(pl.col, "ewcsn")


@pytest.fixture(scope="module")
def frame():
    rng = random.Random(1)

    def names():
        return rng.choices([*NAMES, None], k=300)

    return pl.DataFrame(
        {"e": names(), "w": names(), "c": names(), "s": names(), "n": range(300)},
        schema_overrides={"e": SMALL, "w": LARGE, "c": pl.Categorical},
    )


def test_expressions(frame):
    uses = [
        *[x == "ant" for x in (e, c)],
        *[x != "absent" for x in (e, c)],
        *[x < "mole" for x in (e, w, c)],
        *[x.eq_missing(s) for x in (e, c)],
        *[s >= x for x in (e, c)],
        *[x.is_in(["ant", "mole"]) for x in (e, c)],
        *[x.is_in(frame[x.meta.output_name()].head(2).implode()) for x in (e, c)],
        s.is_in(frame["c"].head(3).implode()),
        e.is_between(pl.lit("zebra"), pl.lit("")),
        e.fill_null(pl.lit("mole", SMALL)),
        c.fill_null("mole"),
        *[x.cast(pl.String) for x in (w, c)],
        *[x.cast(SMALL) for x in (w, c, s)],
        *[x.cast(pl.Categorical) for x in (e, s)],
        s.cast(pl.Enum(["mole", "other"]), strict=False),
        pl.when(n > 9).then(e).otherwise(pl.lit("ant", None if POLARS_2 else SMALL)),
        w.to_physical(),
    ]
    assert_matches(frame.lazy().select(x.alias(str(i)) for i, x in enumerate(uses)))


def test_mappings_and_membership_by_name(frame):
    lengths = {name: len(name) for name in NAMES}
    uses = [
        c.replace({"ant": "bee", "émigré": None, None: "mole", "absent": ""}),
        e.replace({"ant": "zebra"}),
        *[x.replace_strict(lengths) for x in (e, c)],
        c.replace_strict({"ant": "bee", "": None}, default=c, return_dtype=pl.Categorical),
        s.is_in(c.filter(n < 4).implode()),
        c.is_in(s.filter(n < 4).implode()),
    ]
    query = frame.lazy().select(x.alias(str(i)) for i, x in enumerate(uses))
    assert_matches(query, configurations=["tiny chunks"])
    assert_fails_alike(
        frame.lazy().select(c.replace_strict({"ant": 1})), configurations=["default"]
    )


def test_an_enum_sorts_by_place_and_a_categorical_by_text(frame):
    result = assert_matches(frame.lazy().sort("e", "c", "n", nulls_last=True))
    assert result.row(0)[0] == "zebra"
    extremes = frame.lazy().group_by("w", "c").agg(e.min(), c.alias("most").max(), n.sum())
    assert_matches(extremes, ordered=False)
    for key in "ec":
        assert_matches(frame.lazy().join(frame.lazy().head(9), on=key), ordered=False)


def test_a_string_that_an_enum_lacks(frame):
    assert_fails_alike(frame.lazy().select(s.cast(pl.Enum(["ant"]))))
    assert_fails_alike(frame.lazy().with_columns(s=s.fill_null("absent")).select(e < s))


def test_a_categoricals_codes_stay_with_polars(frame):
    assert_falls_back(frame.lazy().select(c.to_physical()), "to_physical")


def test_files(frame, tmp_path):
    frame.write_parquet(tmp_path / "a.parquet", row_group_size=20)
    scan = pl.scan_parquet(tmp_path / "a.parquet")
    assert_matches(scan.filter((e > "ant") & (c < "mole")).with_row_index())
    assert_matches(scan.with_row_index().filter(w == "zebra"))


def test_files_with_different_enums_are_left_to_polars(frame, tmp_path):
    frame.select(e, n).write_parquet(tmp_path / "a.parquet")
    frame.select(e.cast(pl.Enum(NAMES[::-1])), n).write_parquet(tmp_path / "b.parquet")
    query = pl.scan_parquet(tmp_path / "*.parquet").filter(n > 1)
    with pytest.raises(hr.UnsupportedError, match="another type"):
        query.collect(engine=make_engine())
