#include "headrace/codec/decompress.hpp"

#include "headrace/codec/snappy/kernels.hpp"
#include "headrace/codec/zstd/kernels.hpp"
#include "headrace/device/error.hpp"

namespace headrace::codec {
namespace {

constexpr std::size_t scratch_alignment = 256;

// Where the arrays of a zstd::Batch lie in the scratch.
struct ZstdLayout {
  explicit ZstdLayout(const BatchShape& shape)
      : max_segments(shape.output_bytes / zstd::output_bytes_per_segment +
                     shape.chunks * zstd::spare_segments) {
    const u64 max_sequences = shape.output_bytes / zstd::min_match_bytes;
    counters = place<zstd::Counters>(1);
    plans = place<zstd::ChunkPlan>(shape.chunks);
    segments = place<zstd::Segment>(max_segments);
    records_low = place<u16>(max_sequences);
    records_high = place<u8>(max_sequences);
  }

  template <class T>
  std::size_t place(u64 count) {
    const std::size_t at = bytes;
    bytes += round_up(count * sizeof(T), scratch_alignment);
    return at;
  }

  u64 max_segments;
  std::size_t bytes = 0;
  std::size_t counters;
  std::size_t plans;
  std::size_t segments;
  std::size_t records_low;
  std::size_t records_high;
};

void decompress_zstd(Stream& stream, const BatchShape& shape, const Chunk* chunks, Status* statuses,
                     u8* scratch) {
  expect(scratch != nullptr && reinterpret_cast<std::size_t>(scratch) % scratch_alignment == 0,
         "decompression has scratch memory that is aligned to 256 bytes");
  const ZstdLayout layout(shape);
  const zstd::Batch batch{chunks,
                          statuses,
                          reinterpret_cast<zstd::Counters*>(scratch + layout.counters),
                          reinterpret_cast<zstd::ChunkPlan*>(scratch + layout.plans),
                          reinterpret_cast<zstd::Segment*>(scratch + layout.segments),
                          reinterpret_cast<u16*>(scratch + layout.records_low),
                          scratch + layout.records_high};
  const u64 warps = divide_up(layout.max_segments, u64{tuning::segments_per_warp});
  stream.fill(batch.counters, 0, sizeof(zstd::Counters));
  launch(stream, zstd::zstd_plan_kernel, static_cast<i64>(shape.chunks), batch);
  launch(stream, zstd::zstd_entropy_kernel, static_cast<i64>(2 * warps), batch);
  launch(stream, zstd::zstd_write_kernel, static_cast<i64>(shape.chunks), batch);
}

}  // namespace

std::size_t decompress_scratch_bytes(Format format, const BatchShape& shape) {
  return format == Format::zstd && shape.chunks > 0 ? ZstdLayout(shape).bytes : 0;
}

void decompress(Stream& stream, Format format, const BatchShape& shape, const Chunk* chunks,
                Status* statuses, void* scratch) {
  if (shape.chunks == 0) return;
  switch (format) {
    case Format::snappy:
      launch(stream, snappy::snappy_decode_kernel, static_cast<i64>(shape.chunks),
             {chunks, statuses});
      return;
    case Format::zstd:
      decompress_zstd(stream, shape, chunks, statuses, static_cast<u8*>(scratch));
      return;
  }
  fail(ErrorKind::internal, "unknown compression format ", static_cast<int>(format));
}

const char* describe(Status status) {
  switch (status) {
    case Status::ok: return "no error";
    case Status::truncated: return "the compressed data ends early";
    case Status::corrupt: return "the compressed data is corrupt";
    case Status::wrong_size: return "the data does not decompress to its stated size";
    case Status::wrong_checksum: return "the decompressed data does not match its checksum";
    case Status::needs_dictionary:
      return "the data was compressed with a dictionary, which is not supported";
    case Status::too_large: return "the compressed or decompressed data is 2 GiB or larger";
  }
  return "unknown status";
}

}  // namespace headrace::codec
