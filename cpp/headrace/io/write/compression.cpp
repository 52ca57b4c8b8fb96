#include "headrace/io/write/compression.hpp"

#include <algorithm>
#include <utility>

#include "headrace/codec/codec.hpp"
#include "headrace/io/write/tuning.hpp"

namespace headrace::writing {
namespace {

codec::Format format_of(FileSinkRequest::Compression kind) {
  switch (kind) {
    case FileSinkRequest::Compression::snappy: return codec::Format::snappy;
    case FileSinkRequest::Compression::gzip: return codec::Format::gzip;
    case FileSinkRequest::Compression::lz4: return codec::Format::lz4;
    default: return codec::Format::zstd;
  }
}

// As few calls as the scratch allows. They take turns with it.
std::vector<codec::BatchShape> calls_for(const codec::Codec& codec,
                                         const std::vector<codec::Chunk>& chunks,
                                         std::size_t most_scratch) {
  std::vector<codec::BatchShape> calls(1);
  for (const codec::Chunk& chunk : chunks) {
    codec::BatchShape grown = calls.back();
    grown.add(chunk.input_bytes, chunk.output_bytes);
    if (grown.chunks > 1 && codec.compress_scratch_bytes(grown) > most_scratch)
      calls.emplace_back();
    calls.back().add(chunk.input_bytes, chunk.output_bytes);
  }
  return calls;
}

}  // namespace

Task<Pieces> compress(Context& context, Workspace& workspace, FileSinkRequest::Compression kind,
                      Pieces pieces) {
  if (kind == FileSinkRequest::Compression::none || pieces.each.empty()) co_return pieces;
  constexpr u64 alignment = 16;
  const codec::Codec& codec = codec::codec_of(format_of(kind));
  std::vector<codec::Chunk> chunks;
  u64 room = 0;
  for (const DeviceBytes& piece : pieces.each) {
    const u64 bound = round_up(codec.compress_bound(piece.size), alignment);
    if (bound > codec::max_chunk_bytes) fail(ErrorKind::unsupported, "a page takes nearly 2 GiB");
    chunks.push_back({piece.data, nullptr, static_cast<u32>(piece.size), static_cast<u32>(bound)});
    room += bound;
  }
  const std::vector<codec::BatchShape> calls =
      calls_for(codec, chunks, context.memory().budget->limit() / tuning::compressors_per_limit);
  std::size_t scratch_bytes = 0;
  for (const codec::BatchShape& shape : calls) {
    scratch_bytes = std::max(scratch_bytes, codec.compress_scratch_bytes(shape));
  }

  const std::size_t count = chunks.size();
  co_await context.reserve(workspace, reserved_size(room) + reserved_size(scratch_bytes) +
                                          reserved_size(count * sizeof(codec::Chunk)) +
                                          reserved_size(2 * count * sizeof(u32)));
  Pieces compressed{workspace.allocate(room), {}};
  u8* next = compressed.storage.data();
  for (codec::Chunk& chunk : chunks) chunk.output = std::exchange(next, next + chunk.output_bytes);
  const Buffer listed = workspace.upload(chunks);
  const Buffer scratch = workspace.allocate(scratch_bytes);
  const Buffer results = workspace.allocate(2 * count * sizeof(u32));  // Sizes, then statuses.
  std::size_t first = 0;
  for (const codec::BatchShape& shape : calls) {
    codec.compress(workspace.stream(), shape, {}, listed.as<codec::Chunk>() + first,
                   results.as<u32>() + first, results.as<codec::Status>() + count + first,
                   scratch.data());
    first += shape.chunks;
  }
  const Buffer seen = workspace.download(results);
  workspace.release_reservation();
  co_await context.finish(workspace);
  pieces = {};
  for (std::size_t i = 0; i < count; ++i) {
    expect(seen.as<codec::Status>()[count + i] == codec::Status::ok, "every page compresses");
    compressed.each.push_back({chunks[i].output, seen.as<u32>()[i]});
  }
  co_return compressed;
}

Task<Buffer> assemble(Context& context, Workspace& workspace, const Assembly& assembly) {
  co_await context.reserve(workspace, assembly.reservation());
  Buffer bytes = assembly.build(workspace);
  workspace.release_reservation();
  co_await context.finish(workspace);
  co_return bytes;
}

}  // namespace headrace::writing
