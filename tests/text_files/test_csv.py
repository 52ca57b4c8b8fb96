"""CSV files as people save them, in one piece, in small blocks and on several ranks."""

import datetime as dt
import gzip
import random
import re
import zlib

import polars as pl
import pyarrow as pa
import pytest

import headrace as hr
from support.differential import assert_falls_back, assert_same_frame
from support.engines import DEVICE, FULL, POLARS_2, make_engine
from support.text_files import ENGINES

needs_polars_2 = pytest.mark.skipif(not POLARS_2, reason="Polars 1 lacks or hides the option")


@pytest.fixture(scope="module")
def engines():
    return {name: make_engine(**options) for name, options in ENGINES.items()}


@pytest.fixture
def check(engines):
    def check(query):
        expected = query.collect(engine="in-memory")
        for name, engine in engines.items():
            assert_same_frame(query.collect(engine=engine), expected, context=name)
            assert not engine.last_report.fallbacks
        return expected

    return check


@pytest.fixture
def saved(tmp_path):
    def saved(data, name="data.csv"):
        path = tmp_path / name
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(data.encode() if isinstance(data, str) else data)
        return path

    return saved


def notes(rows, seed=0):
    """Its quoted fields hold lines that look like rows."""
    rng = random.Random(seed)
    texts = ["plain", "", None, '1,"x"\n2,"y"\n', "é, and\r\nmore", '"', "\n" * 9, "long " * 40]
    return pl.DataFrame(
        {
            "id": range(rows),
            "note": [rng.choice(texts) for _ in range(rows)],
            "price": [rng.randrange(10**6) / 100 for _ in range(rows)],
        }
    )


FILES = {
    "Excel": ("\ufeffa;b\r\n1,5;é\r\n-2,25e3;x\r\n", {"separator": ";", "decimal_comma": True}),
    "tabs, no last line end": ("a\tb\n1\tx\n2\ty", {"separator": "\t"}),
    "old Mac": ("a,b\r1,x\r2,y\r", {"eol_char": "\r"}),
    "title rows": ('Report "1,\n2"\nby us\na,b\n1,2\n', {"skip_rows": 2}),
    "title lines": ('5" disks\n\ufeffa,b\n1,2\n', {"skip_lines": 1}),
    "units": ("a,b\nkg,m\n1,2\n", {"skip_rows_after_header": 1}),
    "empty rows": ("\n\r\na,b\n1,x\n\n\r\n,\n2\n\n", {}),
    "comments": ('//"\na,b\n// it\'s 5"\n1,"x\n//y"\n//\n/,z\n//end\n', {"comment_prefix": "//"}),
    "only comments": ("a\n#1\n#2\n", {"comment_prefix": "#"}),
    "only a header": ("a,b", {}),
    "no header": ("1,2\n3,4,5\n6\n", {"has_header": False}),
    "odd names": ('a,a,"b ""c""",,a\n1,2,3,4,5\n', {}),
    "first rows": ("a\n1\n2\n3\n", {"n_rows": 2, "row_index_name": "i", "row_index_offset": 7}),
    "new names": ("a,b\n1,2\n", {"new_columns": ["x", "y"]}),
    "null values": ('a,b\nNA,"NA"\n1,-\n-,x\n', {"null_values": ["NA", "-"]}),
    "null values by column": ('a,b\nNA,NA\n1,""\n', {"null_values": {"a": "NA"}}),
    "single quotes": ("a,b\n'x,''y''',\"\n", {"quote_char": "'"}),
    "no quotes": ('a,b\n"x,y\n', {"quote_char": None}),
    "inches": ('a,b\n5" by 6",1\n7",8"\n', {}),
    "ragged": ("a,b\n1,2,3\n4\n", {"truncate_ragged_lines": True}),
    "ignored errors": ("a\n1\nx\n1.5\n 2\n", {"infer_schema_length": 1, "ignore_errors": True}),
    "Latin-1": (
        b"caf\xe9,b\n\xe9t\xe9,\xf0\x9f\x98\n\xe2\x82,\xed\xa0\x80\n",
        {"encoding": "utf8-lossy"},
    ),
    "dates": (
        "a,b,c,d,e\n"
        "2020-01-31,31/01/2020,2020-01-31 01:02:03.4,2020-01-31T01:02:03+01:00,01:02:03\n"
        ",1.2.1960,1960-01-31,1960-01-31T01:02Z,\n",
        {"try_parse_dates": True},
    ),
    "overrides": (
        'a,b,c,d\n1.005,x,y,255\n-7,,"",0\n',
        {
            "schema_overrides": {
                "a": pl.Decimal(30, 2),
                "b": pl.Enum(["y", "x"]),
                "c": pl.Categorical,
                "d": pl.UInt8,
            }
        },
    ),
}


@pytest.mark.parametrize("name", FILES)
def test_files(check, saved, name):
    data, options = FILES[name]
    check(pl.scan_csv(saved(data), **options))


def test_quoted_line_ends_cross_blocks_and_ranks(check, saved):
    frame = notes(300)
    assert check(pl.scan_csv(saved(frame.write_csv()))).equals(frame)


def test_floats_round_correctly(engine, saved):
    rng = random.Random(1)
    texts = ["9007199254740993", "2.2250738585072011e-308", "0." + "0" * 400 + "1", "1e400"]
    for _ in range(3000):
        digits = str(rng.randrange(10 ** rng.randint(1, 22)))
        point = rng.randint(0, len(digits))
        exponent = rng.choice(["", "", f"e{rng.randint(-330, 300)}"])
        texts.append(f"{digits[:point]}.{digits[point:]}{exponent}")
    query = pl.scan_csv(saved("\n".join(["x", *texts])), schema={"x": pl.Float64})
    assert query.collect(engine=engine)["x"].to_list() == [float(text) for text in texts]


QUERIES = {
    "projection": lambda scan: scan.select("price", "id"),
    "predicate": lambda scan: scan.filter(pl.col("id") > 70).select("note"),
    "head": lambda scan: scan.head(3),
    "slice": lambda scan: scan.with_row_index(offset=5).slice(35, 50),
    "tail": lambda scan: scan.with_row_index().tail(45),
    "only an index": lambda scan: scan.with_row_index().select("index"),
}


@pytest.mark.parametrize("name", QUERIES)
def test_pushed_down_work_on_several_files(check, saved, name):
    paths = [saved(notes(rows, rows).write_csv(), f"{rows}.csv") for rows in (40, 0, 80)]
    check(QUERIES[name](pl.scan_csv(paths, schema_overrides=notes(1).schema | {"note": pl.String})))


@needs_polars_2
def test_rows_are_counted_without_being_parsed(check, saved):
    paths = [saved(notes(50).write_csv(), "1.csv"), saved("id,note,price\n#\n1,2,3,4", "2.csv")]
    assert check(pl.scan_csv(paths, comment_prefix="#").select(pl.len())).item() == 51


def test_many_files_with_their_paths(check, saved):
    paths = [saved(f"a,b\n{i},x\n", f"{i}.csv") for i in range(70)] + [saved("", "empty.csv")]
    check(pl.scan_csv(paths, include_file_paths="path", raise_if_empty=False))


@needs_polars_2
def test_files_with_other_columns(check, saved):
    paths = [saved("a,b\n1,x\n", "1.csv"), saved("c,a\ny,2\n", "2.csv")]
    check(pl.scan_csv(paths, missing_columns="insert"))
    schema = {"a": pl.Int8, "c": pl.String}
    check(pl.scan_csv(paths, schema=schema, missing_columns="insert", extra_columns="ignore"))


COMPRESSORS = {
    "gzip": lambda data: gzip.compress(data[:1000]) + gzip.compress(data[1000:]),
    "zlib": zlib.compress,
    "zstd": lambda data: b"".join(
        pa.compress(part, "zstd", asbytes=True) for part in (data[:1000], data[1000:])
    ),
}


@pytest.mark.parametrize("name", COMPRESSORS)
def test_compressed_files(check, saved, name):
    data = COMPRESSORS[name](notes(100).write_csv().encode()[:-1])
    assert check(pl.scan_csv([saved(data, "1.csv"), saved(data, "2.csv")])).height == 200


def test_a_cut_compressed_file_is_refused(engine, saved):
    rows = "".join(f"{i}\n" for i in range(200_000))
    query = pl.scan_csv(saved(gzip.compress(rows.encode(), 1)[:-20]), schema={"0": pl.Int64})
    with pytest.raises(hr.UnsupportedError, match=r"data\.csv, byte \d+: .* cut short"):
        query.collect(engine=engine)


ERRORS = {
    b"x,y": "line 202 (byte 804): could not parse `x` in column 'a' as an Int64",
    b"1,y,z": "line 202 (byte 808): found more fields",
    b'1,"y"z': "line 202 (byte 806): the field `\"y\"z` in column 'b' is not properly escaped",
    b"1,\xe9": "line 202 (byte 804): the line has an invalid utf-8 sequence",
}


@pytest.mark.parametrize("line", ERRORS)
def test_errors_name_the_file_the_place_and_the_cause(engines, saved, line):
    path = saved(b"a,b\n" + b"1,y\n" * 200 + line + b"\n1,y\n")
    with pytest.raises(pl.exceptions.ComputeError):
        pl.scan_csv(path).collect()
    for engine in engines.values():
        with pytest.raises(pl.exceptions.ComputeError, match=re.escape(f"{path}, {ERRORS[line]}")):
            pl.scan_csv(path).collect(engine=engine)


def test_polars_own_error_gets_a_note_with_the_place(saved):
    query = pl.scan_csv(saved("a,b\n" + "1,y\n" * 200 + '1,5" disk\n1,y\n'))
    with pytest.raises(pl.exceptions.ComputeError) as raised:
        query.collect(engine=make_engine(fallback_mode="silent"))
    assert "data.csv, line 202 (byte 804): a quote is never closed" in raised.value.__notes__[0]


def test_a_head_does_not_mind_a_much_later_error(saved):
    query = pl.scan_csv(saved("a\n" + "1\n" * 5000 + "x\n")).head(2)
    assert query.collect(engine=make_engine(chunk_size=4096))["a"].to_list() == [1, 1]


def test_what_cannot_be_followed_exactly_goes_to_polars(saved):
    dates = {"schema": {"a": pl.Datetime("us")}}
    assert_falls_back(pl.scan_csv(saved("a\n20200131T010203\n"), **dates), "line 2 (byte 2)")
    query = pl.scan_csv(saved("a\n2020-01-31\n31/01/2020\n"), ignore_errors=True, **dates)
    assert_falls_back(query, "in more than one way")
    assert_falls_back(pl.scan_csv(saved("a\n1.5\n"), schema={"a": pl.Float16}), "Float16")


def test_polars_takes_over_streams_and_sinks_midway(saved, tmp_path):
    path = saved("a\n" + "2020-01-31 01:02\n" * 2000 + "20200131T010203\n")
    query = pl.scan_csv(path, schema={"a": pl.Datetime("us")}, row_index_name="i")
    engine = make_engine(chunk_size=4096, fallback_mode="silent")
    assert_same_frame(pl.concat(query.collect_batches(engine=engine)), query.collect())
    query.sink_parquet(tmp_path / "out.parquet", engine=engine)
    assert_same_frame(pl.read_parquet(tmp_path / "out.parquet"), query.collect())


def test_a_line_past_the_limit_goes_to_polars(saved):
    query = pl.scan_csv(saved("a\n" + "x" * (3 << 20) + "\n"))
    with pytest.raises(hr.UnsupportedError, match=r"line 2 \(byte 2\): a line is too long"):
        query.collect(engine=make_engine(device_memory_limit="16MiB"))
    assert query.collect(engine=make_engine())["a"].str.len_bytes().to_list() == [3 << 20]


def test_a_file_larger_than_the_limit_streams(saved):
    copies, limit = (400, 4 << 20) if DEVICE == "host" else (20_000, 256 << 20)
    frame = notes(300).with_columns(day=dt.date(2020, 1, 31))
    data = frame.write_csv() + frame.write_csv(include_header=False) * (copies - 1)
    assert len(data) > limit
    totals = [pl.col("id").sum(), pl.col("note").str.len_bytes().sum(), pl.col("day").count()]
    query = pl.scan_csv(saved(data), try_parse_dates=True).select(totals)
    expected = tuple(total * copies for total in frame.select(totals).row(0))
    assert query.collect(engine=make_engine(device_memory_limit=limit)).row(0) == expected


@pytest.mark.skipif(DEVICE == "host" and not FULL, reason="slow on the host device")
def test_places_beyond_32_bits(engine, tmp_path):
    lines, line_bytes = 2**16 + 1, 2**16
    path = tmp_path / "sparse.csv"
    with path.open("wb") as file:
        file.write(b"a,b")
        for line in range(1, lines + 1):
            file.seek(line * line_bytes)
            file.write(b"\n1," if line < lines else b"\nx,")
    query = pl.scan_csv(path, has_header=False, skip_lines=1, schema={"a": pl.Int8, "b": pl.String})
    place = f"line {lines + 1} (byte {lines * line_bytes + 1}): could not parse `x`"
    with pytest.raises(pl.exceptions.ComputeError, match=re.escape(place)):
        query.select(pl.col("a").sum()).collect(engine=engine)
