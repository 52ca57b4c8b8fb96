// A block decodes a chunk, a tile of input at a time. Each thread reads the elements whose tags lie
// in its 16 bytes, a prefix sum places them in the output, and the LZ writer does the rest.
#include "headrace/codec/common/block_copy.hpp"
#include "headrace/codec/common/block_scan.hpp"
#include "headrace/codec/common/lockstep.hpp"
#include "headrace/codec/common/lz_writer.hpp"
#include "headrace/codec/snappy/kernels.hpp"
#include "headrace/codec/snappy/tag_finder.hpp"

namespace headrace::codec::snappy {
namespace {

static_assert(slice_bytes <= 2 * runs_per_thread, "an element takes at least two bytes");

// A literal this long that opens a tile is copied as it stands.
constexpr u32 long_literal_bytes = 1024;

HR_DEVICE bool is_long_literal(const Element& element) {
  return element.is_literal && element.length >= long_literal_bytes;
}

struct Parsing {
  TagFinder finder;
  Slice slices[tuning::writer_threads];
};

struct DecodeShared {
  union {
    Parsing parsing;
    RunList list;
  };
  LzWriter writer;
  BlockScan run_scan;
  BlockScan length_scan;
  u32 next_tag;
  Status status;
};

struct ThreadRuns {
  u32 count;
  u32 total_length;
  u32 lengths[runs_per_thread];
  u32 sources[runs_per_thread];  // An offset, or `literal_flag` and a position in the input.
};

// Every thread holds the same state, and so takes the same branches.
class ChunkDecoder {
 public:
  HR_DEVICE ChunkDecoder(const Chunk& chunk, DecodeShared& shared)
      : shared_(shared),
        input_(input_of(chunk)),
        output_(in_global_memory(chunk.output)),
        output_bytes_(chunk.output_bytes) {}

  HR_DEVICE Status run() {
    Status status = read_preamble(input_, output_bytes_, read_);
    while (status == Status::ok && read_ < input_.size) {
      const u32 skew = misalignment(input_.data + read_, slice_bytes);
      const Tile tile{input_.data + read_ - skew, skew, input_.size - read_ + skew};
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
    const ThreadRuns runs = read_runs(tile, shared_.parsing.finder.first_tag(tile, slice));
    const u32 lane_runs = shared_.run_scan.begin(runs.count, tile.warp_is_idle());
    const u32 lane_length = shared_.length_scan.begin(runs.total_length, tile.warp_is_idle());
    sync_block();
    const BlockSum<u32> count = shared_.run_scan.finish(lane_runs);
    const BlockSum<u32> length = shared_.length_scan.finish(lane_length);
    if (length.total > output_bytes_ - written_) return Status::wrong_size;
    list_runs(runs, count.before, written_ + length.before);
    sync_block();
    if (shared_.status != Status::ok) return shared_.status;

    read_ += shared_.next_tag - tile.first_tag;
    shared_.writer.write(shared_.list,
                         {output_, input_.data, count.total, written_, written_ + length.total});
    written_ += length.total;
    return Status::ok;
  }

  HR_DEVICE ThreadRuns read_runs(const Tile& tile, u32 position) {
    const Slice& slice = shared_.parsing.slices[thread_index()];
    const u32 slice_end = lesser((thread_index() + 1) * slice_bytes, tile.end());
    ThreadRuns runs{};
    u32 last_tag = 0;
    HR_UNROLL
    for (u32 i = 0; i < runs_per_thread; ++i) {
      const bool is_own = position < slice_end;
      if (!warp_continues(is_own)) break;
      const Element element = slice.element_at(position % slice_bytes);
      const u32 content = read_ + (position - tile.first_tag) + element.header_bytes;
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
    const Element last = shared_.parsing.slices[thread_index()].element_at(last_tag % slice_bytes);
    const u32 next = last_tag + last.encoded_bytes();
    shared_.next_tag = is_long_literal(last) ? last_tag : next;
    if (next > tile.input_end) shared_.status = Status::truncated;
    if (next > tile.input_end || is_long_literal(last)) {
      runs.count -= 1;
      runs.total_length -= last.length;
    }
  }

  HR_DEVICE void list_runs(const ThreadRuns& runs, u32 first_run, u32 start) {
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
    if (!valid) report(&shared_.status, Status::corrupt);
  }

  DecodeShared& shared_;
  Bytes input_;
  u8* output_;
  u32 output_bytes_;
  u32 read_ = 0;
  u32 written_ = 0;
};

struct Decode {
  using Args = Batch;
  using Shared = DecodeShared;
  static constexpr u32 threads = tuning::writer_threads;
  static constexpr int min_blocks = tuning::writers_per_multiprocessor;

  static HR_DEVICE void run(const Args& batch, Shared& shared) {
    const Chunk chunk = batch.chunks[block_index()];
    if (thread_index() == 0) shared.status = Status::ok;
    const Status status =
        is_too_large(chunk) ? Status::too_large : ChunkDecoder(chunk, shared).run();
    if (thread_index() == 0) batch.statuses[block_index()] = status;
  }
};

}  // namespace

HR_BLOCK_KERNEL(snappy_decode_kernel, Decode);

}  // namespace headrace::codec::snappy
