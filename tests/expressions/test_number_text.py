"""Numbers as text, and back."""

import decimal
import random
import struct

import polars as pl

from support.cases import Case, assert_cases
from support.data import DECIMALS, FLOATS, NUMBERS
from support.differential import assert_matches
from support.engines import FULL

STRING = pl.String()
COUNT = 100_000 if FULL else 10_000
a = pl.col("a")
NUMERALS = [
    *["", "0", "-0", "+1", "007", "1.", ".5", "-.5", ".", "-", "+-1", "++1.0", "1.2.3", " 1", "1 "],
    *["1e", "1e+", "e5", ".e5", "1.e1", "1E5", "1e-2", "15e-1", "25e-1", "1e5.0", "1_0", "0x1"],
    *["1e99999999999999999999", "1e-99999999999999999999", "0e999", "1e400", "1e-400", "1.+5"],
    *["inf", "+Infinity", "-INF", "infi", "nan", "-NaN", "nan(1)", "0.005", "0.015", "0.0050001"],
    *["9" * 38, "9" * 39, "0." + "9" * 45, "0" * 60 + "1.5", "0." + "0" * 60 + "1e61", None],
]


def floats_of(code, patterns):
    size = struct.calcsize(code)
    return [struct.unpack(code, bits.to_bytes(size, "little"))[0] for bits in patterns]


def random_floats(code, fraction_bits, count):
    rng, width = random.Random(0), 8 * struct.calcsize(code)
    powers = range(0, 1 << (width - 1), 1 << fraction_bits)
    patterns = [bits + step for bits in powers for step in (-1, 0, 1) if bits + step >= 0]
    patterns += [*range(200), *(rng.getrandbits(width) for _ in range(count))]
    short = [
        rng.randrange(10 ** rng.randint(1, 17)) / 10 ** rng.randint(0, 22) for _ in range(count)
    ]
    return floats_of(code, patterns) + short


def near_midpoints(code, count):
    """Exactly between two neighbouring floats, and a little to either side."""
    rng, width = random.Random(1), 8 * struct.calcsize(code)
    largest = {"d": 0x7FEFFFFFFFFFFFFF, "f": 0x7F7FFFFF}[code]
    patterns = [
        0,
        1,
        largest - 1,
        *(rng.randrange(largest) >> rng.choice([0, 0, 0, width // 4]) for _ in range(count)),
    ]
    with decimal.localcontext(prec=1200):
        for bits in patterns:
            middle = sum(map(decimal.Decimal, floats_of(code, [bits, bits + 1]))) / 2
            yield from map(str, [middle, middle.next_plus(), middle.next_minus()])
            yield f"{middle:.{rng.randint(14, 22)}e}"


def test_floats_get_their_shortest_digits():
    columns = {"a": random_floats("d", 52, COUNT), "b": random_floats("f", 23, COUNT + 2688)}
    frame = pl.LazyFrame(columns, schema={"a": pl.Float64, "b": pl.Float32})
    assert_matches(frame.select(pl.all().cast(STRING)), configurations=["default"])


def test_text_becomes_the_nearest_float():
    texts = [*map(repr, random_floats("d", 52, COUNT)), *NUMERALS]
    texts += [*near_midpoints("d", COUNT // 20), *near_midpoints("f", COUNT // 20)]
    texts += ["1.7976931348623158e308", "1.7976931348623159e308", "3.4028235677973366e38", "3.5e38"]
    query = pl.LazyFrame({"a": texts}).select(a.cast(t, strict=False).alias(str(t)) for t in FLOATS)
    assert_matches(query, configurations=["default"])


def test_integers_and_decimals():
    cases = [Case(lambda a: a.cast(STRING), dtype) for dtype in [*NUMBERS, *DECIMALS]]
    numerals = pl.Series(NUMERALS)
    cases += [Case(lambda a, t=t: a.cast(t, strict=False), numerals) for t in DECIMALS]
    cases.append(Case(lambda a: a.str.to_decimal(scale=2), numerals))
    cases.append(Case(lambda a: a.cast(pl.Duration("us"), strict=False), numerals))
    words = pl.Series(
        ["", "+", "-", "-0", "7f", "-80", "80", "Zz", "-101", "1" * 64, "9" * 19, None]
    )
    bases = pl.Series([2, 10, 16, 36, None])
    for dtype in [pl.Int8, pl.UInt64, pl.Int128]:
        cases.append(
            Case(
                lambda a, b, t=dtype: a.str.to_integer(base=b, dtype=t, strict=False), words, bases
            )
        )
    assert_cases(cases)


def test_strict_parsing_fails_as_in_polars():
    texts = pl.Series(["1", "x"])
    assert_cases(
        [
            Case(lambda a: a.cast(pl.Float64), texts),
            Case(lambda a: a.cast(pl.Decimal(4, 2)), pl.Series(["1", "100"])),
            Case(lambda a, b: a.str.to_integer(base=b), texts, pl.Series([10, 1, -1])),
        ]
    )
