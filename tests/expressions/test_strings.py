"""Searches and slices, on short, long and multi-byte strings."""

import random

import polars as pl

from support.cases import Case, assert_cases
from support.differential import assert_falls_back, assert_matches

STRING = pl.String()
COUNTS = pl.Series([0, 1, 2, 4, 12, 13, 99, 2**63 - 1, -1, -2, -5, -6, -13, -99, 1 - 2**63, None])
SEARCHES = [
    lambda a, b: a.str.starts_with(b),
    lambda a, b: a.str.ends_with(b),
    lambda a, b: a.str.contains(b, literal=True),
]


def test_searches():
    rng = random.Random(0)
    texts = pl.Series(["".join(rng.choices("ab", k=size)) for size in range(40)])
    parts = pl.Series(["".join(rng.choices("ab", k=1 + size // 4)) for size in range(32)])
    cases = [Case(search, *x) for search in SEARCHES for x in [(STRING, STRING), (texts, parts)]]
    for part in ["", "ab", "€😀", "ababc", "twelve bytes!", ".", None]:
        cases += [Case(lambda a, f=f, x=part: f(a, pl.lit(x, STRING)), STRING) for f in SEARCHES]
    cases += [Case(lambda a, x=x: a.str.contains(x), STRING) for x in ["", "e b", "é", "s!"]]
    assert_cases(cases)


def test_tests_of_dictionary_entries(tmp_path):
    words = ["a", "bb", None, "a string that is not inline", "", "ab"]
    columns = {"a": words * 200, "b": sorted(words[:2] * 600), "n": range(1200)}
    pl.DataFrame(columns).write_parquet(tmp_path / "words", row_group_size=500)
    a, b, n = pl.col("a"), pl.col("b"), pl.col("n")
    kept = pl.scan_parquet(tmp_path / "words").filter(
        a.str.starts_with("a").fill_null(True) | (a == "bb"), n % 7 > 0, (a != b) | (b > "a")
    )
    has_b = a.str.slice(1).str.contains("b")
    assert_matches(kept.select(n, has_b, b.is_in(["bb"])))
    assert_matches(kept.group_by(has_b).agg((b < "b").sum(), n.sum()), ordered=False)


def test_a_column_of_regular_expressions_falls_back():
    query = pl.LazyFrame({"a": ["ab", "c"]}).select(pl.col("a").str.contains(pl.col("a")))
    assert_falls_back(query, "regular expressions")


def test_slices_and_lengths():
    cases = [
        Case(lambda a, b, c: a.str.slice(b, c), STRING, COUNTS, pl.Series([0, 1, 3, 13, 99, None])),
        Case(lambda a, b: a.str.slice(0, b), pl.Series(["abc"]), pl.Series([1, -1])),
        Case(lambda a, b: a.str.head(b), STRING, COUNTS),
        Case(lambda a, b: a.str.tail(b), STRING, COUNTS),
        Case(lambda a: a.str.slice(1).str.head(-1).str.tail(12) == "welve bytes", STRING),
        Case(lambda a: a.str.len_bytes(), STRING),
        Case(lambda a: a.str.len_chars(), STRING),
    ]
    for bounds in [(0, 2), (1,), (-3, 2), (-20, 17), (100, 1)]:
        cases.append(Case(lambda a, x=bounds: a.str.slice(*x), STRING))
    assert_cases(cases)
