"""A damaged file gives an error that names it, and the engine goes on working."""

import random

import polars as pl
import pyarrow.parquet as pq
import pytest

import headrace as hr
from support.data import frame_of
from support.engines import FULL
from support.nested_files import nested_frame
from support.parquet import write

TYPES = [pl.Boolean(), pl.Int64(), pl.Decimal(15, 2), pl.String()]
DELTAS = {"Int64": "DELTA_BINARY_PACKED", "String": "DELTA_BYTE_ARRAY"}
LAYOUTS = {
    "uncompressed": {"compression": "none"},
    "snappy": {"compression": "snappy", "data_page_version": "2.0"},
    "zstd": {"compression": "zstd", "use_dictionary": False},
    "lz4": {"compression": "lz4"},
    "gzip": {"compression": "gzip", "use_dictionary": False},
    "deltas": {"compression": "none", "use_dictionary": False, "column_encoding": DELTAS},
    "nested": {"compression": "none"},
    "nested, version 2": {"compression": "none", "data_page_version": "2.0"},
}


@pytest.fixture
def intact(tmp_path, request):
    layout = getattr(request, "param", "snappy")
    frame = frame_of(TYPES, 200)
    if layout.startswith("nested"):
        frame = nested_frame(200).select("record", "table")
    return write(tmp_path / "intact.parquet", frame, **LAYOUTS[layout])


def scan_after(intact, content):
    """Polars itself reads the first file's footer, so the damaged file comes second."""
    damaged = intact.with_name("damaged.parquet")
    damaged.write_bytes(content)
    return pl.scan_parquet([intact, damaged])


def test_truncation(intact, engine):
    content = intact.read_bytes()
    cuts = [content[:size] for size in [0, 4, 11, len(content) // 2, len(content) - 1]]
    for cut in [*cuts, content[:100] + content[600:], content[-8:].rjust(20)]:
        with pytest.raises(pl.exceptions.ComputeError, match=r"damaged\.parquet"):
            scan_after(intact, cut).collect(engine=engine)


def test_the_error_names_the_column(intact, engine):
    content = bytearray(intact.read_bytes())
    chunk = pq.read_metadata(intact).row_group(0).column(1)
    end = chunk.dictionary_page_offset + chunk.total_compressed_size
    content[chunk.data_page_offset : end] = b"\xff" * (end - chunk.data_page_offset)
    with pytest.raises(pl.exceptions.ComputeError, match=r"damaged\.parquet: column 'Int64'"):
        scan_after(intact, content).collect(engine=engine)


@pytest.mark.parametrize("intact", LAYOUTS, indirect=True)
def test_random_damage_to_pages(intact, engine):
    rounds = 1000 if FULL else 40
    generator = random.Random(0)
    # Polars may read any footer while it plans, and can panic on a damaged one.
    pages_end = intact.stat().st_size - pq.read_metadata(intact).serialized_size - 8
    errors = []
    for _ in range(rounds):
        content = bytearray(intact.read_bytes())
        for _ in range(4):
            content[generator.randrange(pages_end)] = generator.randrange(256)
        try:
            assert scan_after(intact, content).collect(engine=engine).height == 400
        except (pl.exceptions.ComputeError, hr.UnsupportedError) as error:
            errors.append(str(error))
    assert len(errors) > rounds // 4
    assert [error for error in errors if "damaged.parquet" not in error] == []
    assert pl.scan_parquet(intact).collect(engine=engine).equals(pl.read_parquet(intact))


def test_random_damage_to_short_runs(tmp_path, engine):
    generator = random.Random(0)
    row = pl.int_range(6000)
    frame = pl.select(x=pl.when(row.hash(1) % 20 > 0).then(row // 10 % 50))
    intact = write(tmp_path / "intact.parquet", frame, compression="none")
    chunk = pq.read_metadata(intact).row_group(0).column(0)
    end = chunk.dictionary_page_offset + chunk.total_compressed_size
    errors = []
    for _ in range(300 if FULL else 20):
        content = bytearray(intact.read_bytes())
        content[generator.randrange(chunk.data_page_offset + 100, end)] = generator.randrange(256)
        try:
            assert scan_after(intact, content).collect(engine=engine).height == 12_000
        except pl.exceptions.ComputeError as error:
            errors.append(str(error))
    assert errors
    assert [error for error in errors if "damaged.parquet" not in error] == []


def test_a_vast_footer_is_refused_unread(intact, engine):
    query = scan_after(intact, b"PAR1")
    with intact.with_name("damaged.parquet").open("r+b") as sparse:
        sparse.seek(2**30)
        sparse.write((2**29 + 1).to_bytes(4, "little") + b"PAR1")
    with pytest.raises(hr.UnsupportedError, match="footer is over 512 MiB"):
        query.collect(engine=engine)


def test_an_encrypted_footer_is_unsupported(intact, engine):
    with pytest.raises(hr.UnsupportedError, match="encrypted"):
        scan_after(intact, intact.read_bytes()[:-4] + b"PARE").collect(engine=engine)
