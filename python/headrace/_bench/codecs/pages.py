"""Pages as Parquet holds them: large, and written by the CPU libraries."""

from __future__ import annotations

from concurrent.futures import ThreadPoolExecutor

from headrace._bench.codecs.bench import Bench, Chunks

PAGE_BYTES = 1 << 20
# Arrow's name for each codec, and the level.
WRITERS = {
    "lz4": ("lz4_raw", None),
    "snappy": ("snappy", None),
    "gzip": ("gzip", 6),
    "zstd": ("zstd", 3),
}


def write_pages(bench: Bench, codec: str) -> Chunks:
    import pyarrow

    def compress(span: tuple[int, int]) -> bytes:
        page = memoryview(bench.unit)[span[0] : span[0] + span[1]]
        return bytes(pyarrow.Codec(*WRITERS[codec]).compress(page))

    sizes = bench.chunk_sizes(PAGE_BYTES)
    spans = [(i * PAGE_BYTES % len(bench.unit), size) for i, size in enumerate(sizes)]
    with ThreadPoolExecutor() as pool:
        distinct = list(set(spans))
        pages = dict(zip(distinct, pool.map(compress, distinct), strict=True))
    addresses = bench.session.place([memoryview(pages[span]) for span in spans])
    lengths = (len(pages[span]) for span in spans)
    return Chunks(bench.session.put_numbers(addresses), bench.session.put_numbers(lengths))
