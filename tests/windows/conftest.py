"""A frame whose groups, ties and runs of nulls cross the edges of tiny chunks."""

import math
import random

import polars as pl
import pytest

from support.data import STRINGS

ROWS = 700


def _draw(seed, values):
    return random.Random(seed).choices(values, k=ROWS)


@pytest.fixture(scope="session")
def frame():
    columns = {
        "g": _draw(0, [None, 1, 1, 1, 1, 2, 3, *range(10, 40, 3)]),
        "h": _draw(1, [None, "a", "a key that is too long to be inline"]),
        "t": _draw(2, [None, *range(60)]),
        "i": _draw(3, [None, None, None, *range(-4, 6)]),
        "f": _draw(4, [None, None, *(x / 4 for x in range(1, 12))]),
        "odd": _draw(5, [None, math.nan, math.inf, -math.inf, *(x / 4 for x in range(1, 40))]),
        "s": _draw(6, [None] * 12 + STRINGS),
        "row": list(range(ROWS)),  # Not marked as sorted, which misleads Polars before 2.2.
    }
    columns["g"][5] = 99  # A group of one row.
    return pl.DataFrame(columns).lazy()
