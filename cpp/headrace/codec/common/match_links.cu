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
constexpr u32 round_positions = tuning::link_warps * turn_positions;

// The GPU's own instruction loops over the distinct values, and is slower than a vote per bit. But
// the two keep different units busy, so the rows are shared between them.
HR_DEVICE u32 lanes_with_same(u32 hash, [[maybe_unused]] u32 row) {
#ifdef __CUDACC__
  if (row >= tuning::voting_link_rows) return match_any(hash);
  u32 lanes = all_lanes;
  HR_UNROLL
  for (u32 bit = 0; bit < tuning::hash_bits; ++bit) {
    const auto own = static_cast<u32>(static_cast<i32>(hash << (31 - bit)) >> 31);
    lanes &= ~(ballot(own != 0) ^ own);
  }
  return lanes;
#else
  return match_any(hash);
#endif
}

// The aligned words that hold a lane's four bytes in each row.
struct RowWords {
  u32 low[rows];
  u32 high[rows];
};

class Linker {
 public:
  HR_DEVICE Linker(const SegmentSource& source, u16* last_seen, u16* links)
      : words_(reinterpret_cast<const u32*>(in_global_memory(source.bytes) -
                                            misalignment(source.bytes, 4))),
        skew_(misalignment(source.bytes, 4)),
        size_(source.size),
        // A short segment clears and uses only part of the table.
        bits_(lesser(highest_bit(source.size) + 3, tuning::hash_bits)),
        last_seen_(last_seen),
        links_(links) {}

  HR_DEVICE void run() {
    u32 first = warp_index() * turn_positions + lane_index();
    RowWords words = load<true>(first);
    // An unused entry leads to position 0.
    for (u32 i = thread_index(); i < (sizeof(u16) << bits_) / sizeof(Words4);
         i += tuning::link_warps * warp_lanes) {
      reinterpret_cast<Words4*>(last_seen_)[i] = {};
    }
    u32 round = 0;
    for (; round + 2 * round_positions + hashed_bytes <= size_; round += round_positions) {
      link_round<false>(first + round, words);
    }
    for (; round + hashed_bytes <= size_; round += round_positions) {
      link_round<true>(first + round, words);
    }
  }

 private:
  template <bool NearEnd>
  [[nodiscard]] HR_DEVICE RowWords load(u32 first) const {
    const u32 index = (first + skew_) / 4;
    const u32* from = words_ + index;
    RowWords words{};
    HR_UNROLL
    for (u32 row = 0; row < rows; ++row) {
      const u32 i = row * (warp_lanes / 4);
      if (!NearEnd || 4 * (index + i) < size_ + skew_) words.low[row] = from[i];
      if (!NearEnd || 4 * (index + i + 1) < size_ + skew_) words.high[row] = from[i + 1];
    }
    return words;
  }

  // Replaces `words` with the next round's, so that those arrive while it works. What lies past the
  // segment's end affects only the links of its last three positions, which are not stored.
  template <bool NearEnd>
  HR_DEVICE void link_round(u32 first, RowWords& words) {
    const u32 lane = lane_index();
    const bool is_idle = NearEnd && first - lane >= size_;
    u32 hashes[rows] = {};
    u32 peers[rows] = {};
    u32 found[rows] = {};
    HR_UNROLL
    for (u32 row = 0; row < rows; ++row) {
      const u32 word = funnel_right(words.low[row], words.high[row], 8 * (first + skew_));
      hashes[row] = word * 0x9e3779b1U >> (32 - bits_);
    }
    words = load<NearEnd>(first + round_positions);
    if (!is_idle) {
      HR_UNROLL
      for (u32 row = 0; row < rows; ++row) peers[row] = lanes_with_same(hashes[row], row);
    }
    HR_NO_UNROLL
    for (u32 turn = 0; turn < tuning::link_warps; ++turn) {
      sync_block();
      if (turn != warp_index() || is_idle) continue;
      HR_UNROLL
      for (u32 row = 0; row < rows; ++row) {
        u16& entry = last_seen_[hashes[row]];
        found[row] = entry;
        sync_warp();
        if (peers[row] >> lane == 1) entry = static_cast<u16>(first + row * warp_lanes);
        sync_warp();
      }
    }
    u16* links = links_ + first;
    HR_UNROLL
    for (u32 row = 0; row < rows; ++row) {
      const u32 position = first + row * warp_lanes;
      const u32 earlier = peers[row] & lanes_below();
      const u32 link = earlier != 0 ? lane - highest_bit(earlier) : position - found[row];
      if (!NearEnd || position + hashed_bytes <= size_) {
        links[row * warp_lanes] = static_cast<u16>(link);
      }
    }
  }

  const u32* words_;
  u32 skew_;
  u32 size_;
  u32 bits_;
  u16* last_seen_;
  u16* links_;
};

struct LinkPositions {
  using Args = MatchSearch;
  static constexpr u32 threads = tuning::link_warps * warp_lanes;
  static constexpr int min_blocks = tuning::linkers_per_multiprocessor;
  struct Shared {
    alignas(16) u16 last_seen[1U << tuning::hash_bits];
  };

  static HR_DEVICE void run(const Args& search, Shared& shared) {
    if (!search.has_segment(block_index())) return;
    const SegmentSource source = search.lists.sources[block_index()];
    if (source.size < hashed_bytes) return;
    u16* links = in_global_memory(reinterpret_cast<u16*>(search.room_of(block_index())));
    Linker(source, shared.last_seen, links).run();
  }
};

}  // namespace

HR_BLOCK_KERNEL(link_positions_kernel, LinkPositions);

}  // namespace headrace::codec
