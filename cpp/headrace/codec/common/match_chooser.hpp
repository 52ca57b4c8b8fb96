// A warp chooses the matches of one piece of a segment, a window of 32 positions at a time.
//
// A lane compares its position with three candidates: its link, the offset of the last match, and
// the stride. It keeps the one that saves most, and gives way if one of the next two lanes saves
// more. The warp then follows the chain of remaining matches through the window.
#pragma once

#include "headrace/codec/common/bytes.hpp"
#include "headrace/codec/common/match_kernels.hpp"
#include "headrace/codec/tuning.hpp"

namespace headrace::codec {

// A segment in shared memory. Comparisons run past its end, and their lengths are cut afterwards.
struct StagedSegment {
  static constexpr u32 padding_bytes = 16 + 4 * warp_lanes + 16;

  template <u32 Count>
  HR_DEVICE void read(u32 position, u32 (&into)[Count]) const {
    const u32 at = position + skew;
    const u32* from = words + at / 4;
    HR_UNROLL
    for (u32 i = 0; i < Count; ++i) into[i] = funnel_right(from[i], from[i + 1], 8 * at);
  }

  // How many leading bytes of `own` are also at `position`.
  template <u32 Count>
  [[nodiscard]] HR_DEVICE u32 common_bytes(const u32 (&own)[Count], u32 position) const {
    u32 other[Count];
    read(position, other);
    u32 equal_bytes = 4 * (Count - 1);
    u32 difference = own[Count - 1] ^ other[Count - 1];
    HR_UNROLL
    for (u32 back = 2; back <= Count; ++back) {
      const u32 i = Count - back;
      if (own[i] == other[i]) continue;
      equal_bytes = 4 * i;
      difference = own[i] ^ other[i];
    }
    return equal_bytes + static_cast<u32>(trailing_zeros(difference)) / 8;
  }

  const u32* words;
  u32 skew;
};

struct Piece {
  u32 begin;
  u32 starts_end;  // Matches start before this,
  u32 end;         // and end here at the latest.
};

class MatchChooser {
 public:
  HR_DEVICE MatchChooser(const MatchSearch& search, StagedSegment segment, Piece piece, Match* room)
      : rules_(search.rules),
        segment_(segment),
        piece_(piece),
        links_(reinterpret_cast<const u16*>(room)),
        matches_(room + piece.begin / hashed_bytes),
        stride_(search.stride),
        last_offset_(search.stride) {}

  // Returns the number of matches, which it leaves in place of the piece's first links.
  HR_DEVICE u32 run() {
    for (u32 window = piece_.begin; window < piece_.starts_end;) window = choose_in(window);
    return count_;
  }

 private:
  static constexpr u32 probe_bytes = 4 * tuning::probe_words;
  static_assert(probe_bytes < warp_lanes);
  // The last two lanes only look ahead.
  static constexpr u32 choosing_lanes = warp_lanes - 2;

  struct Candidate {
    u32 offset;
    u32 length;
    u32 saving;
  };
  using Probe = u32[tuning::probe_words];

  // What a whole window has in common with the bytes at one offset, which is the stride or reaches
  // no further back than the segment. On a GPU a lane compares two bytes, and the warp votes.
  [[nodiscard]] HR_DEVICE u32 common_bytes_at([[maybe_unused]] const Probe& own, u32 position,
                                              u32 offset) const {
    const u32 source = position - lesser(offset, position);
#ifdef __CUDACC__
    const u8* bytes = reinterpret_cast<const u8*>(segment_.words) + segment_.skew;
    const u32 ahead = position + warp_lanes;
    const u32 near = ballot(bytes[position] != bytes[source]);
    const u32 far = ballot(bytes[ahead] != bytes[ahead - offset]);
    return trailing_zeros(funnel_right(near, far, lane_index()) | 1U << probe_bytes);
#else
    return segment_.common_bytes(own, source);
#endif
  }

  [[nodiscard]] HR_DEVICE Candidate best_at(u32 position) const {
    const bool may_start = position < piece_.starts_end;
    const u32 link = may_start ? links_[position] : 0;
    const u32 reach = may_start ? lesser(position, rules_.max_offset) : 0;
    Candidate best{0, 0, tuning::least_saved_bits - 1};
    const auto consider = [&](u32 offset, u32 common, u32 offset_bits) {
      const u32 length = lesser(common, piece_.end - position);
      const u32 saving = length * tuning::literal_bits - offset_bits;
      if (offset - 1 < reach && length >= rules_.min_length && saving > best.saving) {
        best = {offset, length, saving};
      }
    };
    Probe own;
    segment_.read(position, own);
    consider(stride_, common_bytes_at(own, position, stride_), 0);
    if (last_offset_ != stride_) {
      consider(last_offset_, common_bytes_at(own, position, last_offset_),
               rules_.prices_offsets ? 1 : 0);
    }
    consider(link, segment_.common_bytes(own, position - link),
             rules_.prices_offsets ? highest_bit(link | 1) + 2 : 0);
    return best;
  }

  // Returns where the next window begins.
  HR_DEVICE u32 choose_in(u32 window) {
    const u32 lane = lane_index();
    Candidate own = best_at(window + lane);
    const u32 next_saving = shuffle(own.saving, lane + 1);
    const u32 second_saving = shuffle(own.saving, lane + 2);
    const u32 margin = rules_.prices_offsets ? 0 : tuning::literal_bits;
    const u32 offers = ballot(own.length > 0 && lane < choosing_lanes &&
                              next_saving <= own.saving && second_saving <= own.saving + margin);
    if (offers == 0) return window + choosing_lanes;

    // A match that fills its probe may be longer, so it ends the window.
    const u32 later_offers = own.length == probe_bytes ? 0 : offers >> lane >> own.length;
    const u32 successor = lane + own.length + static_cast<u32>(trailing_zeros(later_offers));
    u32 chosen = 0;
    for (u32 at = trailing_zeros(offers); at < warp_lanes; at = shuffle(successor, at)) {
      chosen |= 1U << at;
    }
    const u32 last = highest_bit(chosen);
    const u32 last_match = shuffle(own.offset << 8 | own.length, last);
    last_offset_ = last_match >> 8;
    u32 end = window + last + (last_match & 0xff);
    const bool ends_window = (last_match & 0xff) == probe_bytes;
    if (ends_window) end = extend(end);
    if (lane == last) own.length = end - window - lane;
    if ((chosen >> lane & 1) != 0) {
      matches_[count_ + count_ones(chosen & lanes_below())] = {
          static_cast<u16>(window + lane), static_cast<u16>(own.length), own.offset};
    }
    count_ += count_ones(chosen);
    return ends_window ? end : greater(end, window + choosing_lanes);
  }

  // Where the last match, which holds up to `end`, really ends.
  [[nodiscard]] HR_DEVICE u32 extend(u32 end) const {
    while (end < piece_.end) {
      const u32 position = end + 4 * lane_index();
      u32 own[1];
      segment_.read(position, own);
      const u32 common = segment_.common_bytes(own, position - last_offset_);
      const u32 stops = ballot(common < 4);
      if (stops != 0) return lesser(shuffle(position + common, trailing_zeros(stops)), piece_.end);
      end += 4 * warp_lanes;
    }
    return piece_.end;
  }

  const MatchRules& rules_;
  StagedSegment segment_;
  Piece piece_;
  const u16* links_;
  Match* matches_;
  u32 stride_;
  u32 last_offset_;
  u32 count_ = 0;
};

}  // namespace headrace::codec
