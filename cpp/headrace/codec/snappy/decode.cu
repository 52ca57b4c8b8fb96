// A block decodes a chunk as tile_decoder.hpp describes. A thread measures one, by its preamble.
#include "headrace/codec/common/block_copy.hpp"
#include "headrace/codec/common/lockstep.hpp"
#include "headrace/codec/common/tile_decoder.hpp"
#include "headrace/codec/snappy/format.hpp"
#include "headrace/codec/snappy/kernels.hpp"

namespace headrace::codec::snappy {
namespace {

static_assert(slice_bytes <= 2 * runs_per_thread, "an element takes at least two bytes");

// A literal this long that opens a tile is copied as it stands.
constexpr u32 long_literal_bytes = 1024;

HR_DEVICE bool is_long_literal(const Element& element) {
  return element.is_literal && element.length >= long_literal_bytes;
}

struct ThreadRuns {
  u32 count;
  u32 total_length;
  u32 lengths[runs_per_thread];
  u32 sources[runs_per_thread];  // An offset, or `literal_flag` and a position in the input.
};

class ChunkDecoder : TileDecoder {
 public:
  HR_DEVICE ChunkDecoder(const Chunk& chunk, TileShared& shared) : TileDecoder(chunk, shared) {}

  HR_DEVICE Status run() {
    u64 length = 0;
    Status status = read_preamble(input_, length, read_);
    if (status == Status::ok && length != output_bytes_) return Status::wrong_size;
    while (status == Status::ok && read_ < input_.size) {
      const Tile tile = next_tile();
      const Slice slice = load_slice(tile);
      const Element first = read_element(input_.data[read_], input_.word_at(read_ + 1));
      status = is_long_literal(first) ? copy_literal(first) : decode_tile(tile, slice);
    }
    return status == Status::ok && written_ < output_bytes_ ? Status::truncated : status;
  }

 private:
  HR_DEVICE Status copy_literal(const Element& element) {
    if (!input_.holds(read_, element.encoded_bytes())) return Status::truncated;
    if (element.length > output_bytes_ - written_) return Status::wrong_size;
    block_copy(output_ + written_, input_.data + read_ + element.header_bytes, element.length);
    read_ += element.encoded_bytes();
    written_ += element.length;
    return Status::ok;
  }

  HR_DEVICE Status decode_tile(const Tile& tile, const Slice& slice) {
    shared_.parsing.slices[thread_index()] = slice;
    const u32 first_tag = shared_.parsing.finder.first_tag(
        tile, [&](u32 index) { return read_element(slice.bytes_from(index)).encoded_bytes(); });
    const ThreadRuns runs = read_runs(tile, first_tag);
    return finish_tile<true>(tile, runs.count, runs.total_length,
                             [&](u32 run, u32 start) { return list_runs(runs, run, start); });
  }

  [[nodiscard]] HR_DEVICE Element own_element_at(u32 position) const {
    return read_element(shared_.parsing.slices[thread_index()].bytes_from(position % slice_bytes));
  }

  HR_DEVICE ThreadRuns read_runs(const Tile& tile, u32 position) {
    const u32 slice_end = tile.own_slice_end();
    ThreadRuns runs{};
    u32 last_tag = 0;
    HR_UNROLL
    for (u32 i = 0; i < runs_per_thread; ++i) {
      const bool is_own = position < slice_end;
      if (!warp_continues(is_own)) break;
      const Element element = own_element_at(position);
      const u32 content = input_position(tile, position) + element.header_bytes;
      runs.sources[i] = element.is_literal ? literal_flag | content : element.offset;
      runs.lengths[i] = element.length;
      if (!is_own) continue;
      runs.total_length += element.length;
      runs.count += 1;
      last_tag = position;
      position += element.encoded_bytes();
    }
    if (runs.count > 0 && position >= tile.end()) end_tile(tile, last_tag, runs);
    return runs;
  }

  // Only a tile's last element can run past the input. If it is a long literal, it opens the next.
  HR_DEVICE void end_tile(const Tile& tile, u32 last_tag, ThreadRuns& runs) {
    const Element last = own_element_at(last_tag);
    const u32 next = last_tag + last.encoded_bytes();
    shared_.next_tag = is_long_literal(last) ? last_tag : next;
    if (next > tile.input_end) shared_.status = Status::truncated;
    if (next > tile.input_end || is_long_literal(last)) {
      runs.count -= 1;
      runs.total_length -= last.length;
    }
  }

  HR_DEVICE bool list_runs(const ThreadRuns& runs, u32 first_run, u32 start) {
    bool valid = true;
    HR_UNROLL
    for (u32 i = 0; i < runs_per_thread; ++i) {
      if (i >= runs.count) break;
      const u32 source = runs.sources[i];
      if (source >= literal_flag) {
        shared_.list.set_literal(first_run + i, start, source);
      } else {
        shared_.list.set_match(first_run + i, start, source);
        valid &= source - 1 < start;
      }
      start += runs.lengths[i];
    }
    return valid;
  }
};

struct Decode {
  using Args = ByteDecoding;
  using Shared = TileShared;
  static constexpr u32 threads = tuning::writer_threads;
  static constexpr int min_blocks = tuning::writers_per_multiprocessor;

  static HR_DEVICE void run(const Args& batch, Shared& shared) {
    const Chunk chunk = batch.chunks[block_index()];
    const Status status =
        is_too_large(chunk) ? Status::too_large : ChunkDecoder(chunk, shared).run();
    if (thread_index() == 0) batch.statuses[block_index()] = status;
  }
};

HR_DEVICE Status measure(Bytes input, u64& length) {
  if (input.size > max_chunk_bytes) return Status::too_large;
  u32 read = 0;
  const Status status = read_preamble(input, length, read);
  if (status != Status::ok) return status;
  // Nothing yields more than the longest copy, which takes three bytes.
  if (3 * length > u64{input.size - read} * longest_copy) return Status::truncated;
  return length > max_chunk_bytes ? Status::too_large : Status::ok;
}

struct Measure {
  using Args = ByteMeasuring;

  static HR_DEVICE void run(const Args& batch, i64 index) {
    u64 length = 0;
    const Status status = measure(input_of(batch.chunks[index]), length);
    batch.sizes[index] = status == Status::ok ? static_cast<u32>(length) : 0;
    batch.statuses[index] = status;
  }
};

}  // namespace

HR_BLOCK_KERNEL(snappy_decode_kernel, Decode);
HR_MAP_KERNEL(snappy_measure_kernel, Measure);

}  // namespace headrace::codec::snappy
