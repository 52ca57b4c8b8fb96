"""`str.contains` with regular expressions, against Polars."""

import itertools
import random

import polars as pl
import pytest

from headrace._translate.regex import limits
from support.differential import assert_falls_back, assert_matches, differing_rows
from support.engines import FULL, make_engine

PATTERNS_IN_A_QUERY = 16
ASSERTIONS = [*"^$^$", r"\A", r"\z", r"\b", r"\B", r"\<", r"\>", r"(?-u:\b)", r"\b{end-half}"]
LETTERS = "aabbcABkKsS019_-]^. \n\r\téÉßſ\u212aσςΣ٣\u0301\u2003€中😀"
SHORT = ["".join(x) for size in range(4) for x in itertools.product("abé \n\r", repeat=size)]
WORDS = ["special requests", "special\nrequests", "a Customer é Complaints.", "x@y.org", "a{2}"]
TEXTS = [None, *SHORT, *WORDS, *map(chr, range(128)), *LETTERS, "a" * 300, "a" + "é" * 20 + "b"]

EDGE_CASES = {
    "literals": r"""
        special.*requests .*Customer.*Complaints.* a\.? \x61 \x{e9} \u00e9 \u{1F600} \U0001F600 \a
        \f \t \n \r \v \- \# \% \_ \\ a\{2\} a] a} \x00 () a| |a (|a)b (?P<x>a)(?<y.z[0]>b) (a|ab)é
    """,
    "repetitions": r"""
        ^a?$ ^a*$ ^a+$ ^a+?$ ^a??$ ^a{2}$ ^a{2}?$ ^a{2,}$ ^a{1,2}$ ^a{0}$ ^a{300}$ ^a{299}$ ^a**$
        ^a++$ ^a+??$ ^(a*)*$ ^(a|b?){2,3}$ ^a{1}{2}$ (?U)^a+$ ^.{2}$ a.{0,20}b a.{0,19}b ^*a $+
        ^(a{0,2}b){0,2}$ (){5}a ^(\b|a){2}$ \w{20} [\w.+-]+@[\w-]+\.[a-z]{2,6}
    """,
    "anchors": r"""
        ^ $ ^$ $^ a$ ^a a^ \Aa a\z (?m)^a (?m)a$ (?m)^$ (?m)\Aa (?m)a\z (?m)$\n^ (?R)a$ (?mR)^$
        (?mR)a$ (?mR)^a (?mR)\r$ (?mR)^\n (?mR)\r^ (?m)\r$ (?R)^.$ (?s)^.$ (?sR)^.$ ^.$
    """,
    "word boundaries": r"""
        \b \B a\b \ba a\B \Bé \<a a\> \b{start}é é\b{end} \b{start-half}\s \s\b{end-half} \b{2}a
        (?-u:\b) a(?-u:\b) (?-u:\<)a a(?-u:\>) a(?-u:\b)\B ^\B$ \b{start}{2}a
    """,
    "classes": r"""
        [a] [^a] [a-c] []] []a] [^]] []-a] [-a] [a-] [--a] [-] [a^] [\]-a] [a\-c] [a-c-e]
        [\x00-\x1f] [é-中] [^\x00-\x{10FFFF}] [\x{D7FF}-\x{E000}] [[:alpha:][:digit:]] [:alpha:]
        [[:^lower:]] [[:nope:]] [a[^\w]] [a-z&&[^b]] [a-z--b] [a-c~~b-d] [a-z--a-c&&b-e] [a&&] [&&a]
        [^a-z&&b] [a&b~] [\d\s] [^\W\d] [\w-] [\pL--\p{Ll}] (?-u)\w (?-u)[\d\s] [.$|(*]
    """,
    "flags": r"""
        (?i)k (?i)S (?i)ß (?i)ς (?i)É (?i)[^k] (?i)[a-z] (?i-u)k (?i-u)[r-t] (?i-u)é (?i)\x41
        (?i)[[:^lower:]] (?i)[a-z--K] (?i)\P{Lu} (?i)[^\W] (?i:A)b (a(?i))B a(?i)A|B (?i)A(?-i)B
        (?i)[a&&b] (?i)[^\x{E000}-\x{10FFFF}] (?is-m:A.)
    """,
}
SPACED = [
    *["a b+", "^a{ 1 , 2 }$", "(?x) a b # c", "(?x)a # b\n b", r"(?x)a\ b", "(?x)[a b]"],
    *["(?x)[ ^ a - c ]", "(?x)[a - ]", "(?x)^a+ ?$", "(?x)^a{2} ?$", "(?x)^a {3 0 0}$", "(?x:a) b"],
    *[r"(?x)\x 6 1", r"(?x)\p { L u }", "(?x)( ?i)A", "(?x)a\u2003b", "(?x)\x1c", "(?x)[a#]\nb]"],
    *[r"(?x)\b{ end }", "(?x)a(?-x) b", "(?x)[a& &b]", r"(?x)[\d - ]"],
]


def contains(pattern, **options):
    return pl.LazyFrame({"a": TEXTS}).select(pl.col("a").str.contains(pattern, **options))


def assert_patterns(patterns, texts):
    """Each query has the same number of patterns, so one kernel serves them all."""
    frame = pl.LazyFrame({"a": texts})
    engine = make_engine()
    faults = []
    for start in range(0, len(patterns), PATTERNS_IN_A_QUERY):
        batch = patterns[start : start + PATTERNS_IN_A_QUERY]
        batch += [f"^{index}" for index in range(PATTERNS_IN_A_QUERY - len(batch))]
        query = frame.select(pl.col("a").str.contains(x).alias(str(i)) for i, x in enumerate(batch))
        actual, expected = query.collect(engine=engine), query.collect(engine="in-memory")
        assert not engine.last_report.fallbacks
        assert actual.schema == expected.schema
        for pattern, ours, theirs in zip(batch, actual, expected, strict=True):
            faults += [f"{pattern!r} on {texts[row]!r}" for row in differing_rows(ours, theirs)[:1]]
    assert not faults, "\n".join(faults)


@pytest.mark.parametrize("topic", EDGE_CASES)
def test_edge_cases(topic):
    assert_patterns(EDGE_CASES[topic].split(), TEXTS)


def test_white_space_and_comments():
    assert_patterns(SPACED, TEXTS)


def test_ascii_classes():
    names = "alnum alpha ascii blank cntrl digit graph lower print punct space upper word xdigit"
    assert_patterns([f"[[:{name}:]]" for name in names.split()], TEXTS)


def test_unicode_classes_on_code_points():
    points = [*range(0x3000), *range(0x3000, 0x110000, 1 if FULL else 61), 0xD7FF, 0xE000, 0x10FFFF]
    patterns = r"""
        \w \W \d \s \b \pL \PN \p{Greek} \p{sc!=Han} \p{Emoji} ^.$ (?i)\p{Ll} (?i)[\p{Lu}] (?i)[a-ӿ]
        (?i)[^\x{1000}-\x{10428}] [\x7f-\x80\x{7ff}-\x{800}\x{ffff}-\x{10000}\x{10ffff}]
    """
    assert_patterns(patterns.split(), [chr(x) for x in points if not 0xD800 <= x < 0xE000])


def random_class(rng, depth):
    members = ["a", "b", "é", "K", "a-c", "A-Z", "ß-中", r"\n", r"\d", r"\W", "[:alpha:]", r"\]"]
    parts = rng.choices(members, k=rng.randint(1, 3))
    if depth and rng.random() < 0.3:
        parts += [rng.choice(["", "&&", "--", "~~"]), random_class(rng, depth - 1)]
    return f"[{rng.choice(['', '', '^'])}{''.join(parts)}]"


def random_piece(rng, depth):
    kind = rng.random()
    if kind < 0.15:
        return rng.choice([*ASSERTIONS, "(?i)", "(?m)", "(?s)"])
    if kind < 0.3 and depth:
        flags = rng.choice(["", "?:", "?i:", "?m:", "?s:", "?mR:", "?-i:", "?U:", "?x:"])
        atom = f"({flags}{random_pattern(rng, depth - 1)})"
    elif kind < 0.45:
        atom = random_class(rng, 2)
    else:
        atom = rng.choice([*"aaabbks.éσ😀", r"\n", r"\r", r"\ ", r"\w", r"\S", r"\d", r"\pL"])
    return atom + rng.choice([""] * 10 + ["?", "*", "+", "*?", "{2}", "{0,2}", "{1,3}", "{2,}"])


def random_pattern(rng, depth=2):
    sizes = [rng.randint(1, 2 + depth) for _ in range(rng.choice([1, 1, 1, 2]))]
    return "|".join("".join(random_piece(rng, depth) for _ in range(size)) for size in sizes)


def test_random_patterns():
    rng = random.Random(0)
    texts = [
        "".join(rng.choices(letters, k=rng.choice([2, 4, 7, 12, 13, 30, 200])))
        for letters in (LETTERS, "ab", "ab \n", "aé😀")
        for _ in range(100)
    ]
    count = 5000 if FULL else 600
    anchorings = ["{}", "{}", "^(?:{})$"]
    patterns = [rng.choice(anchorings).format(random_pattern(rng)) for _ in range(count)]
    assert_patterns(patterns, [None, *SHORT, *texts])


def test_random_syntax():
    """Whatever Polars accepts among random tokens, we must parse as it does."""
    rng = random.Random(0)
    tokens = [*"[[]]()--^$&~|*+?.ab2 #:", "&&", "{2}", "{1,", "}", r"\b", r"\w", r"\-", "(?i)"]
    patterns = []
    while len(patterns) < (5000 if FULL else 300):
        body = "".join(rng.choices(tokens, k=rng.randint(2, 7)))
        pattern = rng.choice(["", "(?x)"]) + rng.choice([body, f"[{body}]"])
        if pl.Series([""]).str.contains(pattern, strict=False).item() is not None:
            patterns.append(pattern)
    assert_patterns(patterns, TEXTS)


def test_a_long_list_of_words():
    rng = random.Random(0)
    words = ["".join(rng.choices("abcdefghijklmnopqrstuvwxyzé", k=7)) for _ in range(300)]
    choice = "|".join(words[:150])
    texts = [f"{rng.choice(words)}{rng.choice(['', ' '])}{word}" for word in words]
    assert_patterns([choice, rf"(?i)\b({choice})\b"], texts)


def test_headrace_as_the_default_engine():
    """The questions to Polars must not come back to Headrace."""
    engine = make_engine()
    with pl.Config(engine_affinity=engine):
        actual = contains(r"\p{Han}|\p{Sc}").collect()
    assert not engine.last_report.fallbacks
    assert actual.equals(contains("[中$€]").collect())


def test_every_alignment_and_nothing_beyond_the_text():
    texts = [f"{'x' * size}ab{letter}{'y' * 9}" for size in range(20) for letter in "cé😀"]
    frame = pl.LazyFrame({"a": texts}).join(pl.LazyFrame({"n": range(24)}), how="cross").collect()
    a, n = pl.col("a"), pl.col("n")
    query = frame.lazy().select(
        after=a.str.starts_with("xxx") & a.str.slice(n).str.contains("^ab[^y]y"),
        before=a.str.head(n).str.contains("ab.$"),
    )
    assert all(column.any() for column in assert_matches(query))


def test_filters_and_aggregates():
    found = pl.col("a").str.contains("special.*requests|^é")
    assert_matches(pl.LazyFrame({"a": TEXTS}).filter(~found))
    assert_matches(pl.LazyFrame({"a": TEXTS}).select(found.sum()))


@pytest.mark.parametrize(
    "pattern", ["(", "a{2,1}", "(?=a)", r"(a)\1", r"\Z", "*", r"\p{Nope}", "(?-u).", "a{9999999}"]
)
def test_invalid_patterns(pattern):
    nulls = assert_matches(contains(pattern, strict=False))
    assert nulls["a"].null_count() == len(TEXTS)
    with pytest.raises(pl.exceptions.ComputeError, match="regex"):
        contains(pattern).collect(engine=make_engine(fallback_mode="silent"))


@pytest.mark.parametrize(
    ("pattern", "reason"),
    [
        ("a[ab]{30}c", f"more than {limits.MAX_STATES} states"),
        ("(a{300}){300}", "too much work"),
        ("(a?){900}b{900}", "too much work"),
        ("." * (limits.MAX_PATTERN_LENGTH + 1), "characters"),
        ("(" * 200 + "a" + ")" * 200, "nested"),
        ("[" * 200 + "a" + "]" * 200, "nested"),
        ("a" + "{1}" * 200, "nested"),
        (r"(?-u:\B)", "split a character"),
        ("(?x)[a-#]\nc]", "comment"),
    ],
    ids=lambda x: x[:20],
)
def test_fallbacks(pattern, reason):
    assert_falls_back(contains(pattern), reason)
