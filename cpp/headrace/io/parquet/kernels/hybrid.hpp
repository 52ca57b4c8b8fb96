// Parquet's hybrid of run-length encoding and bit-packing, decoded by a block.
//
// Only the run headers must be read in order. One thread walks them and lists spans of values in
// shared memory, cutting long runs up; each warp then expands a span at a time, a value a lane.
// Where the runs turn out to be short, the whole block lists them instead (short_runs.hpp).
#pragma once

#include "headrace/device/simt.hpp"
#include "headrace/io/parquet/kernels/output.hpp"
#include "headrace/io/parquet/kernels/short_runs.hpp"

namespace headrace::parquet {

struct HybridSpan {
  u32 first_index;
  u32 payload;  // The offset of the repeated value, or of a packed group of eight.
  u16 count;
  u8 lead;  // How many values of that group come before the span.
  bool is_packed;
};

struct HybridShared {
  static constexpr u32 max_spans = 256;
  static constexpr u32 max_span_values = 512;

  HybridSpan spans[max_spans];
  u32 span_count;
  u32 next_offset;
  u32 next_index;
  u32 skipped_ones;  // With a width of 1, the number of ones among the skipped values.
  bool is_malformed;
  bool has_short_runs;  // The spans stop early, at a header.
  RunWindow::Shared window;
};

struct HybridRuns {
  const u8* bytes;
  u32 size;
  u32 width;  // 1 to 32 bits.
  u32 skip;
  u32 take;
};

HR_DEVICE void prefetch([[maybe_unused]] const u8* byte) {
#ifdef __CUDACC__
  asm volatile("prefetch.L1 [%0];" ::"l"(byte));
#endif
}

class RunWalker {
 public:
  HR_DEVICE explicit RunWalker(const HybridRuns& runs)
      : cursor_{runs.bytes, runs.size},
        width_(runs.width),
        skip_(runs.skip),
        end_(runs.skip + runs.take) {}

  // Lists no spans once it has reached the end.
  HR_DEVICE void list_spans(HybridShared& shared) {
    constexpr u32 sampled_spans = 16;
    constexpr u32 least_window_values = 512;
    const u32 first_offset = cursor_.offset;
    const u32 first_position = greater(position_, skip_);
    u32 spans = 0;
    HR_NO_UNROLL
    for (u32 most = sampled_spans;; most = HybridShared::max_spans) {
      const bool is_well_formed = list_spans_up_to(shared, spans, most);
      const RunCounts listed{spans, cursor_.offset - first_offset, position_ - first_position};
      const bool are_short = spans == sampled_spans && used_ == length_ &&
                             end_ - position_ >= least_window_values && listed.are_short();
      shared.is_malformed = !is_well_formed;
      shared.has_short_runs = are_short;
      if (!is_well_formed || are_short || most == HybridShared::max_spans) break;
    }
    shared.span_count = spans;
    shared.next_offset = cursor_.offset;
    shared.next_index = position_ - skip_;
    shared.skipped_ones = skipped_ones_;
  }

  // From one header to a later one.
  HR_DEVICE void move_to(u32 offset, u32 index) {
    cursor_.offset = offset;
    position_ = skip_ + index;
  }

 private:
  // Says whether the runs were well formed.
  HR_DEVICE bool list_spans_up_to(HybridShared& shared, u32& spans, u32 most) {
    bool is_well_formed = true;
    while (position_ < end_ && spans < most && is_well_formed) {
      if (used_ == length_) {
        if (position_ >= skip_ && list_plain_runs(shared, spans, most)) continue;
        is_well_formed = start_run();
        continue;
      }
      const bool is_skipped = position_ < skip_;
      const u32 count =
          lesser(length_ - used_, is_skipped ? skip_ - position_ : HybridShared::max_span_values);
      if (!is_skipped) {
        shared.spans[spans++] = {position_ - skip_,
                                 is_packed_ ? payload_ + used_ / 8 * width_ : payload_,
                                 static_cast<u16>(count), static_cast<u8>(used_ % 8), is_packed_};
      } else if (width_ == 1) {
        skipped_ones_ += leading_ones_of_run(count);
      }
      used_ += count;
      position_ += count;
    }
    return is_well_formed;
  }

  // Most runs have a one-byte header. This loop is the block's critical path, so it handles only
  // those, and only far enough from the ends to need no other check. Says whether it listed any.
  HR_DEVICE bool list_plain_runs(HybridShared& shared, u32& spans, u32 most) {
    constexpr u32 most_groups = 63;
    const u32 most_bytes = 1 + most_groups * width_;
    if (cursor_.size < most_bytes) return false;
    const u32 last_offset = cursor_.size - most_bytes;
    const u32 value_bytes = divide_up(width_, 8U);
    const u32 first = spans;
    while (spans < most && cursor_.offset <= last_offset) {
      const u32 header = cursor_.bytes[cursor_.offset];
      const bool is_packed = (header & 1) != 0;
      const u32 count = is_packed ? header / 2 * 8 : header / 2;
      if (header >= 0x80 || count > end_ - position_) break;
      shared.spans[spans++] = {position_ - skip_, cursor_.offset + 1, static_cast<u16>(count), 0,
                               is_packed};
      cursor_.offset += 1 + (is_packed ? header / 2 * width_ : value_bytes);
      position_ += count;
      if (position_ == end_) break;
    }
    return spans > first;
  }

  // Only the wanted values of a packed run need be there, since writers may leave its padding out.
  HR_DEVICE bool start_run() {
    u64 header = 0;
    if (!cursor_.read_varint(header) || header >> 32 != 0) return false;
    is_packed_ = (header & 1) != 0;
    const u64 count = header >> 1;
    used_ = 0;
    length_ = static_cast<u32>(lesser<u64>(is_packed_ ? 8 * count : count, end_ - position_));
    const u64 needed = divide_up<u64>(is_packed_ ? u64{length_} * width_ : width_, 8);
    if (needed > cursor_.left()) return false;
    payload_ = cursor_.offset;
    cursor_.advance_at_most(is_packed_ ? count * width_ : needed);
    return true;
  }

  // The ones among the first `count` values of the run.
  [[nodiscard]] HR_DEVICE u32 leading_ones_of_run(u32 count) const {
    if (!is_packed_) return cursor_.bytes[payload_] != 0 ? count : 0;
    u32 ones = 0;
    for (u32 bit = 0; bit < count; bit += 32) {
      ones += static_cast<u32>(
          count_ones(load_bits<u32>(cursor_.bytes + payload_, bit, lesser(count - bit, 32U))));
    }
    return ones;
  }

  ByteCursor cursor_;
  u32 width_;
  u32 skip_;
  u32 end_;
  u32 position_ = 0;
  u32 skipped_ones_ = 0;
  // The current run.
  u32 length_ = 0;
  u32 used_ = 0;
  u32 payload_ = 0;
  bool is_packed_ = false;
};

template <class Sink>
HR_DEVICE void expand_span(const HybridRuns& runs, const HybridSpan span, Sink& sink) {
  using Value = decltype(sink.fetch(0U));
  const u32 count = span.count;
  const u8* group = runs.bytes + span.payload;
  if (count == 0) return;
  if (!span.is_packed) {
    const Value value = sink.fetch(load_little_endian<u32>(group, divide_up(runs.width, 8U)));
    for (u32 i = lane_index(); i < count; i += warp_lanes) sink.put(span.first_index + i, value);
    return;
  }
  for (u32 first = lane_index(); first < count; first += values_in_flight * warp_lanes) {
    Value values[values_in_flight];
    HR_UNROLL
    for (u32 k = 0; k < values_in_flight; ++k) {
      const u32 i = lesser(first + k * warp_lanes, count - 1);
      values[k] = sink.fetch(load_bits<u32>(group, (span.lead + i) * runs.width, runs.width));
    }
    HR_UNROLL
    for (u32 k = 0; k < values_in_flight; ++k) {
      const u32 i = first + k * warp_lanes;
      if (i < count) sink.put(span.first_index + i, values[k]);
    }
  }
}

// Goes on from a header for as long as the runs are short.
template <class Sink>
HR_DEVICE void decode_short_runs(const HybridRuns& runs, RunWindow::Shared& shared, Sink& sink,
                                 u32& offset, u32& index) {
  for (bool are_short = true; are_short && index < runs.take;) {
    const RunWindow window(runs.bytes + offset, runs.size - offset, runs.width, shared);
    const RunCounts listed = window.list();
    window.expand(lesser(listed.values, runs.take - index), index, sink);
    offset += listed.bytes;
    index += listed.values;
    are_short = listed.are_short();
  }
}

// Calls `sink.put(index, sink.fetch(value))` for each value taken. The whole block calls it, and
// all its threads get the same answer: whether the runs were well formed.
template <class Sink>
HR_DEVICE bool decode_hybrid(const HybridRuns& runs, HybridShared& shared, Sink& sink) {
  constexpr u32 prefetch_step = 32;
  RunWalker walker(runs);
  for (u32 offset = 0;;) {
    // Brings the next headers into the cache, or the walker would wait for each line in turn.
    const u64 ahead = u64{offset} + thread_index() * prefetch_step;
    if (ahead < runs.size) prefetch(runs.bytes + ahead);
    if (thread_index() == 0) walker.list_spans(shared);
    sync_block();
    if (shared.is_malformed) return false;
    const u32 spans = shared.span_count;
    offset = shared.next_offset;
    for (u32 span = warp_index(); span < spans; span += page_warps) {
      expand_span(runs, shared.spans[span], sink);
    }
    if (shared.has_short_runs) {
      u32 index = shared.next_index;
      decode_short_runs(runs, shared.window, sink, offset, index);
      if (index >= runs.take) return true;
      walker.move_to(offset, index);
    } else if (spans < HybridShared::max_spans) {
      return true;
    }
    sync_block();
  }
}

// Runs that follow their size in four bytes. False if they do not fit in `size`.
HR_DEVICE bool find_prefixed_runs(const u8* bytes, u32 size, HybridRuns& runs) {
  if (size < sizeof(u32)) return false;
  runs.bytes = bytes + sizeof(u32);
  runs.size = load_little_endian<u32>(bytes);
  return runs.size <= size - sizeof(u32);
}

}  // namespace headrace::parquet
