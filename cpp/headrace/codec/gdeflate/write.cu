// A warp writes a planned chunk, and a lane a sub-stream. The words of the sub-streams lie in the
// order in which a reader takes them, so the warp goes through the reader's rounds: a lane reserves
// a word when the reader would take it, and stores it once its bits are known.
#include "headrace/codec/deflate/block_codes.hpp"
#include "headrace/codec/gdeflate/kernels.hpp"

namespace headrace::codec::gdeflate {
namespace {

using deflate::BlockCodes;
using deflate::BlockType;
using deflate::Field;

class LaneWriter {
 public:
  explicit HR_DEVICE LaneWriter(u8* output) : output_(output), older_(lane_index()) {}

  // A round. A field has at most 31 bits.
  HR_DEVICE void put(const Field& field) {
    const u64 bits = u64{field.bits} << count_ | bits_;
    bits_ = static_cast<u32>(bits);
    count_ += field.count;
    if (count_ >= 32) {
      store(older_, bits_);
      bits_ = static_cast<u32>(bits >> 32);
      count_ -= 32;
      older_ = newer_;
      newer_ = none;
    }
    const bool is_low = newer_ == none && count_ > 0;
    const u32 takers = ballot(is_low);
    if (is_low) newer_ = reserved_ + count_ones(takers & lanes_below());
    reserved_ += count_ones(takers);
  }

  // Returns the size of the stream.
  HR_DEVICE u32 finish() {
    store(older_, bits_);
    if (newer_ != none) store(newer_, 0);
    return 4 * reserved_;
  }

 private:
  static constexpr u32 none = 0;

  HR_DEVICE void store(u32 index, u32 word) {
    if (misalignment(output_, 4) == 0) {
      reinterpret_cast<u32*>(output_)[index] = word;
      return;
    }
    for (u32 i = 0; i < 4; ++i) output_[4 * index + i] = static_cast<u8>(word >> (8 * i));
  }

  u8* output_;
  u32 reserved_ = warp_lanes;
  // The lane's reserved words, and the bits that it has for the older.
  u32 older_;
  u32 newer_ = none;
  u32 bits_ = 0;
  u32 count_ = 0;
};

HR_DEVICE void write_stored(const SegmentSource& source, LaneWriter& writer) {
  u32 done = 0;
  do {
    const u32 end = lesser(source.size, done + deflate::max_stored_bytes);
    const bool is_final = end == source.rest_of_chunk;
    writer.put(in_first_lane(block_opening(BlockType::stored, is_final)));
    writer.put(deflate::in_first_lane({end - done, 16}));
    for (u32 row = done; row < end; row += warp_lanes) {
      const u32 at = row + lane_index();
      writer.put(at < end ? Field{source.bytes[at], 8} : Field{});
    }
    done = end;
  } while (done < source.size);
}

// A lane that writes a length writes its distance in the next round, and takes no token then.
HR_DEVICE void write_tokens(deflate::TokenStream tokens, const BlockCodes& codes,
                            LaneWriter& writer) {
  u32 distance = 0;
  for (u32 takers = all_lanes; !tokens.has_ended() || takers != all_lanes;) {
    deflate::Token token{};
    if (takers != 0 && !tokens.has_ended()) token = tokens.next(takers);
    const deflate::Coded coded = distance != 0 ? deflate::code_distance(distance) : token.first;
    writer.put(distance != 0 || token.exists ? codes.field(coded) : Field{});
    distance = token.exists ? token.distance : 0;
    takers = ballot(distance == 0);
  }
}

struct Write {
  using Args = deflate::PlannedBatch;
  using Shared = BlockCodes;
  static constexpr u32 threads = warp_lanes;
  static constexpr int min_blocks = deflate::tuning::encoders_per_multiprocessor;

  static HR_DEVICE void run(const Args& batch, Shared& codes) {
    const Chunk chunk = batch.chunks[block_index()];
    Status status = Status::ok;
    if (chunk.output_bytes < stream_bound(chunk.input_bytes)) status = Status::no_room;
    if (chunk.input_bytes > max_chunk_bytes) status = Status::too_large;
    const u32 size = status == Status::ok ? write(batch, in_global_memory(chunk.output), codes) : 0;
    if (thread_index() != 0) return;
    batch.statuses[block_index()] = status;
    batch.sizes[block_index()] = size;
  }

  static HR_DEVICE u32 write(const Args& batch, u8* output, BlockCodes& codes) {
    LaneWriter writer(output);
    const u64 end = batch.lists.first_segments[block_index() + 1];
    for (u64 segment = batch.lists.first_segments[block_index()]; segment < end; ++segment) {
      const deflate::BlockPlan& plan = batch.plans[segment];
      if (plan.type == BlockType::stored) {
        write_stored(SegmentSource{batch.lists.sources[segment]}, writer);
        continue;
      }
      codes.open(plan, segment + 1 == end, writer);
      write_tokens(planned_tokens(batch, segment, deflate::Dialect::gdeflate), codes, writer);
    }
    return writer.finish();
  }
};

}  // namespace

HR_BLOCK_KERNEL(gdeflate_write_kernel, Write);

}  // namespace headrace::codec::gdeflate
