// One block lists the segments of a batch and gives each its room. A thread takes a chunk.
#include "headrace/codec/common/match_kernels.hpp"

namespace headrace::codec {
namespace {

struct PlanSegments {
  using Args = MatchSearch;
  static constexpr u32 threads = 512;
  struct Shared {
    u64 sums[threads / warp_lanes];
  };

  static HR_DEVICE void run(const Args& search, Shared& shared) {
    const MatchLists& lists = search.lists;
    u64 segments_before = 0;
    u64 room_before = 0;
    for (u64 first = 0; first < search.chunk_count; first += threads) {
      const u64 index = first + thread_index();
      const bool exists = index < search.chunk_count;
      const Chunk chunk = exists ? search.chunks[index] : Chunk{};
      const bool is_read = exists && chunk.input_bytes <= max_chunk_bytes;
      const u32 size = is_read ? chunk.input_bytes : 0;
      const u32 count = is_read ? greater(divide_up(size, segment_bytes), 1U) : 0;
      // A round's segments number under 2^24 + 1, and its room is under 2^38.
      constexpr u32 room_bits = 38;
      constexpr u64 room_mask = (u64{1} << room_bits) - 1;
      const BlockSum<u64> sum =
          block_exclusive_sum(u64{count} << room_bits | size / hashed_bytes, shared.sums);
      const u64 first_segment = segments_before + (sum.before >> room_bits);
      Match* room = lists.matches + room_before + (sum.before & room_mask);
      if (exists) lists.first_segments[index] = first_segment;
      for (u32 i = 0; i < count; ++i) {
        const u32 start = i * segment_bytes;
        lists.segments[first_segment + i] = {room + start / hashed_bytes, 0};
        lists.sources[first_segment + i] = {chunk.input + start,
                                            lesser(size - start, segment_bytes), size - start};
      }
      segments_before += sum.total >> room_bits;
      room_before += sum.total & room_mask;
    }
    if (thread_index() == 0) lists.first_segments[search.chunk_count] = segments_before;
  }
};

}  // namespace

HR_BLOCK_KERNEL(plan_segments_kernel, PlanSegments);

}  // namespace headrace::codec
