"""Valid CSV files with a few bytes changed, under random options."""

import collections
import os
import random

import polars as pl
import pytest

from support.engines import FULL, make_engine
from support.text_files import ENGINES, compare, mutated

CASES = int(os.environ.get("HEADRACE_FUZZ_CASES", 400 if FULL else 150))
VALUES = {
    pl.Int8: ["1", "-128", "127", "+5", " 7", "007", "-0"],
    pl.UInt16: ["0", "65535", "12"],
    pl.Int64: ["0", "-9223372036854775808", "9223372036854775807", "123456"],
    pl.UInt64: ["18446744073709551615", "3"],
    pl.Int128: ["-170141183460469231731687303715884105728", "9"],
    pl.Float32: ["1.5", "16777217", "1e-46", "-inf", "0.1"],
    pl.Float64: ["0.1", "-0.0", "1e308", ".5", "5.", "NaN", "9007199254740993", "12345.678901234"],
    pl.Decimal(9, 2): ["1.25", "-0.005", "1234567.89", "3", "1e2"],
    pl.Boolean: ["true", "FALSE", "True"],
    pl.String: ["a", "été", "two words", "a rather longer string", 'say "x"', "a\nb", "a,b;", "#"],
    pl.Date: ["2020-02-29", "1999/12/31", "2001.1.2"],
    pl.Date(): ["29-02-2020", "1/2/2003", "31.12.1999"],
    pl.Datetime("us"): ["2020-02-29T12:30:01", "1969-12-31 23:59:59.9999999", "2020/01/02 3:04"],
    pl.Datetime("ms", "UTC"): ["2020-02-29T12:30:01Z", "2001-01-01 00:00:00.5+05:30"],
    pl.Datetime("ns"): ["01/02/2003 04:05:06.7", "31-12-1999"],
    pl.Time: ["12:30:01", "23:59:59.999999999", "1:02:03"],
}.items()
PIECES = [bytes([byte]) for byte in b'""",,;\n\n\r #.-+e09:T\t\0\xc3\xff'] + [b'""', b"\r\n", b"NA"]


def random_case(rng):
    """A valid file, and the options to read it with."""
    columns = rng.sample(list(VALUES), rng.randint(1, 4))
    separator = rng.choice(",,;\t")
    quote = rng.choice(['"', '"', '"', "'", None])
    end = rng.choice(["\n", "\n", "\r\n", "\r"])
    options = {"separator": separator, "quote_char": quote, "eol_char": end[-1]}
    for name, value in {
        "has_header": False,
        "comment_prefix": rng.choice(["#", "##"]),
        "null_values": rng.choice(["NA", ["", "1"], {"c0": "NA"}]),
        "decimal_comma": True,
        "ignore_errors": True,
        "truncate_ragged_lines": True,
        "encoding": "utf8-lossy",
        rng.choice(["skip_rows", "skip_lines", "skip_rows_after_header"]): 1,
        **empty_strings(),
    }.items():
        if rng.random() < 0.2:
            options[name] = value

    def field(values):
        text = rng.choice([*values, ""])
        if options.get("decimal_comma") and values[0][0] in "01" and ":" not in values[0]:
            text = text.replace(".", ",")
        if quote and (rng.random() < 0.2 or set(text) & {quote, separator, "\n"}):
            return quote + text.replace(quote, 2 * quote) + quote
        return text

    names = [f"c{i}" for i in range(len(columns))]
    lines = ["a title"] * ("skip_rows" in options or "skip_lines" in options)
    lines += [separator.join(names)] * options.get("has_header", True)
    for _ in range(rng.randint(1, 12)):
        lines += ['## a "comment'] * ("comment_prefix" in options and rng.random() < 0.3)
        lines.append(separator.join(field(values) for _, values in columns))
    dtypes = dict(zip(names, [dtype for dtype, _ in columns], strict=True))
    if rng.random() < 0.7:
        options["schema"] = dtypes
    else:
        options |= {"try_parse_dates": True, "infer_schema_length": rng.choice([0, 2, 100, None])}
    text = rng.choice(["", "", "\ufeff"]) + end.join(lines) + rng.choice([end, end, "", 2 * end])
    return text.encode(), options


def empty_strings():
    if "empty_string_is_null" in pl.scan_csv.__doc__:
        return {"empty_string_is_null": False}
    return {"missing_utf8_is_empty_string": True}


@pytest.mark.parametrize("name", ENGINES)
def test_changed_files_give_what_polars_gives(tmp_path, name):
    engine = make_engine(**ENGINES[name])
    outcomes = collections.Counter()
    for seed in range(CASES // (4 if "ranks" in name else 1)):
        rng = random.Random(f"{name} {seed}")
        data, options = random_case(rng)
        data = mutated(data, rng, PIECES)
        path = tmp_path / f"{seed}.csv"
        path.write_bytes(data)
        query = pl.scan_csv(path, **options)
        if rng.random() < 0.3:
            query = query.select(pl.nth(rng.choice([0, -1])))
        outcomes[compare(query, engine, f"{seed}: {data!r} {options}")] += 1
    assert outcomes["same frame"] > outcomes.total() / 3, outcomes
    assert outcomes["same error"] > 0, outcomes
