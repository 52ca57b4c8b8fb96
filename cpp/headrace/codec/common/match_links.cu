// A block links every position of a segment to the last earlier one with the same hash, exactly as
// a serial pass would. A warp hashes some rows of 32 positions and settles the links within each
// row by itself. The warps then take turns at the table, so no two stores ever race.
#include "headrace/codec/common/bytes.hpp"
#include "headrace/codec/common/match_kernels.hpp"
#include "headrace/codec/tuning.hpp"

namespace headrace::codec {
namespace {

constexpr u32 rows = tuning::link_rows;
constexpr u32 turn_positions = rows * warp_lanes;

// A vote per bit takes a fixed time, while the GPU's own instruction loops over distinct values.
HR_DEVICE u32 lanes_with_same(u32 hash) {
#if defined(__CUDACC__) && !defined(LZ_MATCH_ANY)
  u32 lanes = all_lanes;
  HR_UNROLL
  for (u32 bit = 0; bit < tuning::hash_bits; ++bit) {
    const bool is_set = (hash & (1U << bit)) != 0;
    const u32 voters = ballot(is_set);
    lanes &= is_set ? voters : ~voters;
  }
  return lanes;
#else
  return match_any(hash);
#endif
}

struct LinkPositions {
  using Args = MatchSearch;
  static constexpr u32 threads = tuning::link_warps * warp_lanes;
  struct Shared {
    alignas(16) u16 last_seen[1U << tuning::hash_bits];
  };

  static HR_DEVICE void run(const Args& search, Shared& shared) {
    if (!search.has_segment(block_index())) return;
    const SegmentSource source = search.lists.sources[block_index()];
    if (source.size < hashed_bytes) return;
    const u32 positions = source.size - hashed_bytes + 1;
    u16* links = in_global_memory(reinterpret_cast<u16*>(search.room_of(block_index())));
    // A short segment clears and uses only part of the table. An unused entry leads to position 0.
    const u32 bits = lesser(highest_bit(source.size) + 3, tuning::hash_bits);
    for (u32 i = thread_index(); i < (sizeof(u16) << bits) / sizeof(Words4); i += threads) {
      reinterpret_cast<Words4*>(shared.last_seen)[i] = {};
    }
    for (u32 round = 0; round < positions; round += tuning::link_warps * turn_positions) {
      link_turn(in_global_memory(source.bytes), round + warp_index() * turn_positions, positions,
                bits, shared.last_seen, links);
    }
  }

  static HR_DEVICE void link_turn(const u8* bytes, u32 begin, u32 positions, u32 bits,
                                  u16* last_seen, u16* links) {
    const u32 lane = lane_index();
    const u32 first = begin + lane;
    u32 hashes[rows] = {};
    u32 peers[rows] = {};
    u32 found[rows] = {};
    HR_UNROLL
    for (u32 row = 0; row < rows; ++row) {
      const u32 word = load_unaligned_word(bytes + lesser(first + row * warp_lanes, positions - 1));
      hashes[row] = word * 0x9e3779b1U >> (32 - bits);
    }
    if (begin < positions) {
      HR_UNROLL
      for (u32 row = 0; row < rows; ++row) peers[row] = lanes_with_same(hashes[row]);
    }
    for (u32 turn = 0; turn < tuning::link_warps; ++turn) {
      sync_block();
      if (turn != warp_index() || begin >= positions) continue;
      HR_UNROLL
      for (u32 row = 0; row < rows; ++row) {
        found[row] = last_seen[hashes[row]];
        sync_warp();
        if (peers[row] >> lane == 1) {
          last_seen[hashes[row]] = static_cast<u16>(first + row * warp_lanes);
        }
        sync_warp();
      }
    }
    HR_UNROLL
    for (u32 row = 0; row < rows; ++row) {
      const u32 position = first + row * warp_lanes;
      const u32 earlier = peers[row] & lanes_below();
      const u32 link = earlier != 0 ? lane - highest_bit(earlier) : position - found[row];
      if (position < positions) links[position] = static_cast<u16>(link);
    }
  }
};

}  // namespace

HR_BLOCK_KERNEL(link_positions_kernel, LinkPositions);

}  // namespace headrace::codec
