"""JSON lines, in one piece, in small blocks and on several ranks."""

import gzip
import io
import json
import re

import polars as pl
import pytest

import headrace as hr
from support.differential import assert_falls_back, assert_matches, assert_same_frame
from support.engines import POLARS_2, make_engine
from support.text_files import ENGINES, compare

FILES = {
    "escapes": r'{"k\u00e9y": "a\"\\\/\b\f\n\r\t\u00e9\u20ac\ud83d\ude00 and more", "kéz": "é"}',
    "missing and shuffled keys": '{"a": 1, "b": "x"}\n{}\n{"b": null, "a": 2}\n',
    "blank lines": '\n \r\n\t{ "a" : 1 } \r\n\n{"a":2}\n ',
    "numbers": '{"a": -0, "b": 1E+2}\n{"a": 9223372036854775807, "b": -0}\n{"b": 2.5e-320}',
    "mixed": '{"a": "x"}\n{"a": -12}\n{"a": true}\n{"a": 1.50}\n{"a": -0.0}\n{"a": 100.0}',
    "nulls": '{"a": null, "b": [], "c": [null]}',
    "nested": '{"a": [[1, null], []], "b": {"c": [{"d": "x\\n", "e": 1.5}, null], "f": true}}\n'
    '{"a": [null], "b": {"f": null, "c": [{}]}}\n{"b": null}',
}


@pytest.fixture
def path(tmp_path):
    return tmp_path / "data.jsonl"


@pytest.mark.parametrize("name", ENGINES)
def test_files(path, name):
    engine = make_engine(**ENGINES[name])
    for kind, text in FILES.items():
        path.write_text(text)
        assert compare(pl.scan_ndjson(path), engine, kind) == "same frame"


def test_pushed_down_work_on_a_plain_and_a_compressed_file(path):
    rows = [{"id": i, "tags": ["t"] * (i % 5), "extra": {"id": -1}} for i in range(300)]
    path.write_text("\n".join(map(json.dumps, rows)))
    packed = path.with_suffix(".gz")
    packed.write_bytes(gzip.compress(path.read_bytes()))
    scan = pl.scan_ndjson([path, packed], schema={"tags": pl.List(pl.String), "id": pl.Int32})
    configurations = ["default", "spilling", "3 ranks"]
    for query in (scan.with_row_index().slice(290, 20), scan.filter(pl.col("id") > 297)):
        assert_matches(query, configurations=configurations)
    if POLARS_2:
        assert assert_matches(scan.select(pl.len()), configurations=configurations).item() == 600


ERRORS = {
    '{"a": 1.5}': "line 3 (byte 16): could not parse `1.5` in column 'a' as an Int64",
    '{"a": 1, "b": [1,]}': "line 3 (byte 27): the line is not valid JSON at `]}`",
    "[1]": "line 3 (byte 10): the line `[1]` is not a JSON object",
}


@pytest.mark.parametrize("line", ERRORS)
def test_errors_name_the_file_the_place_and_the_cause(engine, path, line):
    path.write_text('{"a": 1}\n\n' + line)
    query = pl.scan_ndjson(path, schema={"a": pl.Int64})
    with pytest.raises(pl.exceptions.ComputeError):
        query.collect()
    with pytest.raises(pl.exceptions.ComputeError, match=re.escape(f"{path}, {ERRORS[line]}")):
        query.collect(engine=engine)


def test_what_cannot_be_followed_exactly_goes_to_polars(path):
    for text, reason in {
        '{"a": 1e2}': "`1e2` has a form",
        '{"a": "x", "a": "y"}': "repeats a key",
    }.items():
        path.write_text(text)
        assert_falls_back(pl.scan_ndjson(path, schema={"a": pl.String}), reason)


def test_polars_judges_a_zero_byte_after_a_number(engine, path):
    path.write_text('{"a": [-9223372036854.7758\0]}')
    assert compare(pl.scan_ndjson(path, schema={"b": pl.Int64}), engine) == "left to Polars"


def test_blank_lines_before_a_slice_go_to_polars(path):
    path.write_text('{"a": 1}\n\n{"a": 2}\n{"a": 3}')
    assert_falls_back(pl.scan_ndjson(path).slice(2, 1), "blank lines")


def test_polars_takes_over_after_blank_lines(path):
    path.write_text("".join(f'{{"a": "{row}"}}\n\n' for row in range(1000)) + '{"a": [1]}')
    query, engine = pl.scan_ndjson(path), make_engine(chunk_size=4096, fallback_mode="silent")
    assert_same_frame(pl.concat(query.collect_batches(engine=engine)), query.collect())
    assert engine.last_report.fallbacks

    # Polars cannot go on with these rows midway, and a buffer cannot give any back.
    twice, buffer = pl.concat([query, query.head(1)]), io.BytesIO()
    twice.sink_ipc(buffer, engine=engine)
    assert_same_frame(pl.read_ipc(buffer.getvalue()), twice.collect())


def test_the_limit_of_nesting(engine, path):
    def query(depth):
        path.write_text('{"b": ' + "[" * depth + "]" * depth + ', "a": 1}')
        return pl.scan_ndjson(path, schema={"a": pl.Int64})

    assert query(128).collect(engine=engine).item() == 1
    with pytest.raises(hr.UnsupportedError, match="nested more than 128 deep"):
        query(100_000).collect(engine=engine)
