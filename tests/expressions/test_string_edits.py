"""Functions that make new strings, and the arenas that they take bytes from."""

import random

import polars as pl
import pytest

from support.cases import Case, assert_cases
from support.data import STRINGS
from support.differential import assert_matches, assert_same_frame
from support.engines import make_engine

STRING = pl.String()
a, b, n = pl.col("a"), pl.col("b"), pl.col("n")


def random_texts(alphabet, count, longest, seed=0):
    rng = random.Random(seed)
    return ["".join(rng.choices(alphabet, k=rng.randint(0, longest))) for _ in range(count)]


def test_joining_padding_and_stripping():
    texts = pl.Series([*STRINGS, "-1", "+é", "-", " \ta b\u2003\n", "\x1c", "€é€a€", None])
    lengths = pl.Series([0, 1, 5, 13, 40, None], dtype=pl.UInt64)
    strips = ["chars", "chars_start", "chars_end", "prefix", "suffix"]
    assert_cases(
        [
            Case(lambda a, b: a + b, STRING, STRING),
            Case(lambda a, b: a + b, pl.Binary(), pl.Binary()),
            Case(lambda a, b: pl.concat_str(a, b, a, separator=", "), STRING, pl.Int16()),
            Case(lambda a, b: pl.concat_str(a, b, separator="é", ignore_nulls=True), texts, texts),
            Case(lambda a, b: pl.format("é{}-{}", a, b), STRING, pl.Boolean()),
            Case(lambda a, b: a.str.pad_start(b, "€"), texts, lengths),
            Case(lambda a, b: a.str.pad_end(b), texts, lengths),
            Case(lambda a, b: a.str.zfill(b), texts, lengths),
            Case(lambda a: a.str.strip_chars(), texts),
            Case(lambda a: a.str.escape_regex(), pl.Series([*map(chr, range(128)), "é.", None])),
            *(
                Case(lambda a, b, x=x: getattr(a.str, f"strip_{x}")(b), texts, texts)
                for x in strips
            ),
        ]
    )


def test_case_and_reversal():
    cased = [c for c in map(chr, range(0x1F000)) if c.lower() != c or c.upper() != c]
    tricky = "aZ1 '.ΣΣσΑßǆǅİıŉﬃ\u0301\u0345ʰ中\U00020000@[`{"
    clusters = (
        "ab\r\n\t\u0301\u200d\u200c\u0600\u0903\u0915\u0916\u094d\u093c\u1100\u1101\u1161\u1162"
        "\u11a8\u11a9\uac00\uac01😀😁©🏽🇩🇪\ufe0f\U000e0061\xad"
    )
    texts = [*cased, *random_texts(tricky, 3000, 8), *random_texts(clusters, 10_000, 6)]
    texts += ["".join(map(chr, range(128))), "A" * 16 + "Σ", *STRINGS, None]
    frame = pl.LazyFrame({"a": texts})
    names = ["to_uppercase", "to_lowercase", "to_titlecase", "reverse"]
    query = frame.select(getattr(a.str, name)().alias(name) for name in names)
    assert_matches(query, configurations=["default"])


def test_encodings():
    encoded = ["", "YQ==", "YWI=", "YWJj", "YR==", "YQ=", "YQ", "Y===", "====", "Y Q=", "+/+/"]
    encoded = pl.Series([*encoded, "YQ==YQ==", "0a", "0A", "fF00", "0", "0g", "é", None])
    malformed = [b"\xc0\x80", b"\xed\xa0\x80", b"\xf4\x90\x80\x80", b"\xe2\x82", b"a\x80", b"\xff"]
    cases = [Case(lambda a: a.cast(STRING, strict=False), pl.Series(["é€😀".encode(), *malformed]))]
    for name in ["hex", "base64"]:
        cases.append(Case(lambda a, x=name: a.str.encode(x), STRING))
        cases.append(Case(lambda a, x=name: a.str.decode(x, strict=False), encoded))
    cases.append(Case(lambda a: a.str.decode("hex"), pl.Series(["0a", "x"])))
    if hasattr(a.str, "from_code_point"):
        codes = pl.Series([0, 127, 128, 0x7FF, 0x800, 0xD800, 0xFFFF, 0x10FFFF, 0x110000, -1])
        cases.append(Case(lambda a: a.str.from_code_point(), codes))
    assert_cases(cases)


def test_new_strings_in_filters_keys_and_aggregates(tmp_path):
    texts = [*random_texts("ab", 1500, 3), None, "x" * 40_000, *random_texts("abc", 500, 90)]
    pl.DataFrame({"a": texts, "n": range(len(texts))}).write_parquet(tmp_path / "texts")
    kept = pl.scan_parquet(tmp_path / "texts").filter((a + "b").str.ends_with("ab") | (n % 3 > 0))
    assert_matches(kept.select(a + a, n))
    assert_matches(kept.group_by(a + "-").agg(longest=(a + a).max(), n=n.sum()), ordered=False)


def test_faults_of_a_launch_that_ran_out_do_not_count():
    digits = pl.LazyFrame({"a": ["1"] * 50}).select(a.str.zfill(3000).cast(pl.Int8))
    assert_matches(digits, configurations=["default"])


def padded(lengths):
    frame = pl.LazyFrame({"a": "x", "n": pl.Series(lengths, dtype=pl.UInt64)})
    return frame.select(a.str.pad_end(n))


@pytest.mark.parametrize(
    "lengths", [[16_000] * 2000, [1] * 5000 + [3 << 20] + [1] * 5000], ids=["all", "one"]
)
def test_rows_that_grow_stay_within_the_limit(lengths):
    engine = make_engine(device_memory_limit="16MiB")
    assert_same_frame(padded(lengths).collect(engine=engine), padded(lengths).collect())
    assert engine.last_report.peak_device_bytes <= 16 << 20


def test_a_value_too_long_for_a_view_fails():
    with pytest.raises(pl.exceptions.ComputeError, match="more than 2147483647 bytes"):
        padded([1, 2**63]).collect(engine=make_engine())
