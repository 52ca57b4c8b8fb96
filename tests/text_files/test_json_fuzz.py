"""Valid JSON lines with a few bytes changed."""

import collections
import json
import os
import random
import re

import polars as pl
import pytest

from support.engines import FULL, POLARS_2, make_engine
from support.text_files import ENGINES, compare, mutated

# Polars 1 overlooks this fault, and Headrace reports it.
SPOILT_HUGE_NUMBER = re.compile(rb"\d{19}[^\d\s,\]}]")
CASES = int(os.environ.get("HEADRACE_FUZZ_CASES", 400 if FULL else 120))
VALUES = {
    pl.Int8: [1, -128, 127],
    pl.UInt32: [0, 2**32 - 1],
    pl.Int64: [0, -(2**63), 2**63 - 1, 1234],
    pl.UInt64: [2**64 - 1, 7],
    pl.Int128: [2**64 - 1, -5],
    pl.Float32: [1.5, 16777217, 1e-46, 0.1],
    pl.Float64: [0.1, -0.0, 1.7e308, 5e-324, 2**53 + 1, 12345.678901234],
    pl.Boolean: [True, False],
    pl.String: ["", "été €😀", 'a "b"\\/\n\t\0', "a rather longer string", 12, True, 2.5],
    pl.Date: ["2020-02-29", "1/2/2003"],
    pl.Datetime("us"): ["2020-02-29T12:30:01.5", "31-12-1969 23:59", "2020-01-01T00:00:00+01:00"],
    pl.Datetime("ms", "Asia/Tokyo"): ["2020-02-29T12:30:01Z", "2001-01-01"],
    pl.Null: [None],
}
KEYS = ["a", "b", "é", 'a "long" key', ""]
PIECES = [bytes([byte]) for byte in b'"",:{}[]\\\n\r\t .-+e09u\0\xc3'] + [
    b"null",
    b"\\ud83d",
    b"-0",
]


def random_type(rng, depth):
    kind = rng.randrange(6 if depth else 4)
    if kind < 4:
        return rng.choice(list(VALUES))
    return pl.List(random_type(rng, depth - 1)) if kind == 4 else random_struct(rng, depth - 1)


def random_struct(rng, depth):
    return pl.Struct({key: random_type(rng, depth) for key in rng.sample(KEYS, rng.randint(1, 3))})


def random_value(rng, dtype):
    if rng.random() < 0.1:
        return None
    if isinstance(dtype, pl.List):
        return [random_value(rng, dtype.inner) for _ in range(rng.randrange(4))]
    if isinstance(dtype, pl.Struct):
        return random_object(rng, dtype)
    return rng.choice(VALUES[dtype])


def random_object(rng, dtype):
    members = [(field.name, random_value(rng, field.dtype)) for field in dtype.fields]
    members.append(("extra", [{"a": [1, {}]}, []]))
    return dict(rng.sample(members, rng.randint(len(members) - 2, len(members))))


@pytest.mark.parametrize("name", ENGINES)
def test_changed_files_give_what_polars_gives(tmp_path, name):
    engine = make_engine(**ENGINES[name])
    outcomes = collections.Counter()
    for seed in range(CASES // (4 if "ranks" in name else 1)):
        rng = random.Random(f"{name} {seed}")
        dtype = random_struct(rng, 3)
        style = {"ensure_ascii": rng.random() < 0.5, "separators": rng.choice([None, ",:"])}
        lines = [json.dumps(random_object(rng, dtype), **style) for _ in range(rng.randint(1, 8))]
        text = rng.choice(["\n", "\r\n", "\n \n"]).join(lines) + rng.choice(["", "\n"])
        data = mutated(text.encode(), rng, PIECES)
        if not POLARS_2 and SPOILT_HUGE_NUMBER.search(data):
            continue
        path = tmp_path / f"{seed}.jsonl"
        path.write_bytes(data)
        options = {"ignore_errors": rng.random() < 0.3}
        if rng.random() < 0.8:
            options["schema"] = dtype.to_schema()
        query = pl.scan_ndjson(path, **options)
        outcomes[compare(query, engine, f"{seed}: {data!r} {options}")] += 1
    assert outcomes["same frame"] > outcomes.total() / 8, outcomes
    assert outcomes["same error"] > 0, outcomes
