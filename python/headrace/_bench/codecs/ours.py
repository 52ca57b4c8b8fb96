"""Times Headrace's two APIs."""

from __future__ import annotations

from headrace import _core
from headrace._bench.codecs.bench import Bench, Chunks, Figures
from headrace.codecs._formats import FORMATS


def time_batch(bench: Bench, codec: str, chunk_size: int) -> Figures:
    session, sizes = bench.session, bench.chunk_sizes(chunk_size)
    room = _core.compress_bound(FORMATS[codec], chunk_size)
    room += -room % 256
    inputs = bench.chunks(bench.original, chunk_size, sizes)
    outputs = bench.chunks(session.allocate(room * len(sizes)), room, [room] * len(sizes))
    packed = Chunks(outputs.pointers, session.allocate(8 * len(sizes)))
    statuses = session.allocate(4 * len(sizes))
    batch = _core.CodecBatch(FORMATS[codec], len(sizes), max(sizes), bench.size)
    scratch = session.scratch(batch.compress_scratch)
    arrays = (inputs.pointers, inputs.sizes, outputs.pointers, outputs.sizes, packed.sizes)
    speed = bench.speed(lambda: batch.compress(session.queue, *arrays, statuses, scratch))
    return time_decompression(bench, codec, chunk_size, packed, speed)


def time_decompression(
    bench: Bench, codec: str, chunk_size: int, packed: Chunks, compress: float | None = None
) -> Figures:
    session, sizes = bench.session, bench.chunk_sizes(chunk_size)
    outputs = bench.chunks(bench.output, chunk_size, sizes)
    statuses = session.allocate(4 * len(sizes))
    batch = _core.CodecBatch(FORMATS[codec], len(sizes), max(sizes), bench.size)
    scratch = session.scratch(batch.decompress_scratch)
    arrays = (packed.pointers, packed.sizes, outputs.pointers, outputs.sizes)
    speed = bench.checked_speed(
        codec, lambda: batch.decompress(session.queue, *arrays, statuses, scratch)
    )
    if status := max(session.get_numbers(statuses, len(sizes), "I")):
        raise RuntimeError(f"{codec} failed: {_core.describe_chunk_status(status)}")
    ratio = bench.size / sum(session.get_numbers(packed.sizes, len(sizes), "Q"))
    return Figures(ratio, compress, speed, batch.decompress_scratch)


def time_manager(bench: Bench, codec: str, chunk_size: int, *, checksums: bool) -> Figures:
    session = bench.session
    manager = _core.codec_manager(
        session.queue, FORMATS.get(codec), chunk_size, checksums=checksums
    )
    packing = manager.configure_compression(bench.size)
    manager.set_scratch(*session.scratch(packing.scratch))
    container = session.allocate(packing.room)
    compress = bench.speed(lambda: manager.compress(bench.original, container, packing))

    size = packing.size
    unpacking = manager.configure_decompression(container, size, bench.size)
    manager.set_scratch(*session.scratch(unpacking.scratch))
    decompress = bench.checked_speed(
        f"the {codec} manager", lambda: manager.decompress(container, size, bench.output, unpacking)
    )
    if unpacking.problem is not None:
        raise RuntimeError(f"the {codec} manager failed: {unpacking.problem}")
    return Figures(bench.size / size, compress, decompress, unpacking.scratch)
