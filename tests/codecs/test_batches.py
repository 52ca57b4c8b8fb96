import gzip
import zlib

import pyarrow as pa
import pytest

import headrace as hr
from headrace.codecs._formats import FORMATS
from support.engines import DEVICE


def arrow(name):
    return (
        lambda data: bytes(pa.Codec(name).compress(data)),
        lambda data, size: bytes(pa.Codec(name).decompress(data, size)),
    )


REFERENCES = {
    "lz4": arrow("lz4_raw"),
    "snappy": arrow("snappy"),
    "zstd": arrow("zstd"),
    "gzip": (gzip.compress, lambda data, size: gzip.decompress(data)),
    "zlib": (zlib.compress, lambda data, size: zlib.decompress(data)),
    "deflate": (
        lambda data: zlib.compress(data, wbits=-15),
        lambda data, size: zlib.decompress(data, wbits=-15),
    ),
}


def compress(chunks, codec, **options):
    return hr.codecs.compress_batch(chunks, codec, device=DEVICE, **options)


def decompress(chunks, codec, sizes=None, **options):
    return hr.codecs.decompress_batch(chunks, codec, sizes, device=DEVICE, **options)


@pytest.mark.parametrize("codec", REFERENCES)
def test_other_libraries_read_ours_and_we_read_theirs(codec, table):
    write, read = REFERENCES[codec]
    chunks = [table, table[:1], table[5:3001]]
    sizes = [len(chunk) for chunk in chunks]
    assert list(map(read, compress(chunks, codec), sizes)) == chunks
    assert decompress(map(write, chunks), codec, sizes) == chunks


@pytest.mark.parametrize("codec", FORMATS)
def test_sizes_are_measured_where_they_are_not_given(codec, table):
    chunks = [table[:999], b"", table[999:3000]]
    assert decompress(compress(chunks, codec, element_size=8), codec) == chunks
    assert compress([], codec) == decompress([], codec) == []


@pytest.mark.parametrize("sizes", [None, [500, 500, 500]])
def test_a_bad_chunk_fails_alone(sizes, table):
    good = zlib.compress(table[:500])
    chunks = [good, good[:-9], good]
    with pytest.raises(hr.codecs.CorruptDataError, match="chunk 1 as zlib: .* ends early"):
        decompress(chunks, "zlib", sizes)
    first, second, third = decompress(chunks, "zlib", sizes, return_exceptions=True)
    assert first == third == table[:500]
    assert isinstance(second, hr.codecs.CorruptDataError)


def test_an_absurd_claim_is_refused_before_room_is_made_for_it():
    claims_2_gib = b"\xff\xff\xff\xff\x07\x00a"
    with pytest.raises(hr.codecs.CorruptDataError, match="chunk 0"):
        decompress([claims_2_gib] * 10_000, "snappy")


def test_max_size_holds_for_each_chunk():
    chunks = [zlib.compress(bytes(size)) for size in (1024, 1025)]
    small, large = decompress(chunks, "zlib", max_size="1KiB", return_exceptions=True)
    assert small == bytes(1024)
    assert "1025 bytes are more than max_size" in str(large)


@pytest.mark.parametrize(
    ("chunks", "codec", "sizes", "error", "message"),
    [
        (b"one", "lz4", None, TypeError, "a list of buffers"),
        ([b"a"], "auto", None, ValueError, "codec must be one of"),
        ([b"a"], "lz4", [1, 2], ValueError, "1 chunks but 2 sizes"),
        ([b"a"], "lz4", [-1], ValueError, "size 0 is -1"),
        ([b"a"], "lz4", [2**31], ValueError, "under 2 GiB"),
    ],
)
def test_a_wrong_argument_is_named(chunks, codec, sizes, error, message):
    with pytest.raises(error, match=message):
        decompress(chunks, codec, sizes)
