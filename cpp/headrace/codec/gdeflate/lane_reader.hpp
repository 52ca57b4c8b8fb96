// The 32 sub-streams of a GDeflate stream, as a warp reads them. Each lane holds at least 32 bits
// of its own. After every round, the lanes that fell below that take the next words in lane order.
#pragma once

#include "headrace/codec/common/bytes.hpp"
#include "headrace/device/simt.hpp"

namespace headrace::codec::gdeflate {

class LaneReader {
 public:
  explicit HR_DEVICE LaneReader(const Bytes& input)
      : skew_bits_(8 * misalignment(input.data, 4)),
        aligned_(reinterpret_cast<const u32*>(input.data - skew_bits_ / 8)),
        words_(input.size / 4),
        loading_(lane_index()) {
    load();
    bits_ = take_loaded();
    upcoming_ = take_loaded();
  }

  [[nodiscard]] HR_DEVICE u32 peek() const { return static_cast<u32>(bits_); }

  // Ends a round. A lane that sits it out brings 0.
  HR_DEVICE void skip(u32 count) {
    bits_ >>= count;
    held_ -= count;
    const bool is_low = held_ < 32;
    const u32 takers = ballot(is_low);
    const u32 word = shuffle_word(upcoming_, taken_ + count_ones(takers & lanes_below()));
    if (is_low) {
      bits_ |= u64{word} << held_;
      held_ += 32;
    }
    taken_ += count_ones(takers);
    if (loading_ < taken_ + warp_lanes) upcoming_ = take_loaded();
  }

  // A round in which only the first sub-stream has a field, which every lane gets.
  HR_DEVICE u32 read_first(u32 count) {
    const u32 field = low_bits(shuffle_word(peek(), 0), count);
    skip(lane_index() == 0 ? count : 0);
    return field;
  }

  // The words past the end read as zero.
  [[nodiscard]] HR_DEVICE bool is_past_end() const { return taken_ > words_; }

 private:
  HR_DEVICE void load() {
    const bool exists = loading_ < words_;
    loaded_low_ = exists ? aligned_[loading_] : 0;
    loaded_high_ = exists && skew_bits_ != 0 ? aligned_[loading_ + 1] : 0;
  }

  HR_DEVICE u32 take_loaded() {
    const u32 word = funnel_right(loaded_low_, loaded_high_, skew_bits_);
    loading_ += warp_lanes;
    load();
    return word;
  }

  u32 skew_bits_;
  const u32* aligned_;
  u32 words_;
  u64 bits_ = 0;
  u32 held_ = 32;
  u32 taken_ = warp_lanes;
  // A lane keeps one of the next 32 words of the stream, and loads the one 32 further on, so that
  // no round waits for a load of its own.
  u32 upcoming_ = 0;
  u32 loading_;
  u32 loaded_low_ = 0;
  u32 loaded_high_ = 0;
};

}  // namespace headrace::codec::gdeflate
