// Hybrid runs of a few values each, as scattered nulls and briefly repeated keys make them. One
// thread would take far longer to walk their headers than the block takes to expand them.
//
// So the block takes a window of the bytes. Every byte is read as if it were a header, which gives
// the byte where its run would end. Doubling turns those into hops over 16 runs, one thread follows
// the hops from the window's start, and a thread for each hop fills in the runs between. Then the
// threads take a value each, and search for its run.
#pragma once

#include "headrace/device/simt.hpp"
#include "headrace/io/parquet/kernels/output.hpp"

namespace headrace::parquet {

struct RunCounts {
  u32 runs;
  u32 bytes;
  u32 values;

  [[nodiscard]] HR_DEVICE bool are_short() const {
    constexpr u32 most_bytes = 32;
    constexpr u32 most_values = 64;
    return bytes > 0 && bytes <= runs * most_bytes && values <= runs * most_values;
  }
};

class RunWindow {
 public:
  static constexpr u32 most_bytes = 2048;
  // A run has two bytes at least and ends inside the window, so the last of these is no run.
  static constexpr u32 most_entries = most_bytes / 2;

  // An entry is a run. The last ones all stand for the byte at which the runs stop.
  struct Shared {
    u16 hops[most_bytes];
    u16 offsets[most_entries];  // Of the header at first; then of the payload, with `packed_flag`.
    u32 first_values[most_entries];
    u32 sums[page_warps];
    u32 entries;
    u32 bytes;
  };

  // `bytes` is at a header, and `size` more may be read.
  HR_DEVICE RunWindow(const u8* bytes, u32 size, u32 width, Shared& shared)
      : bytes_(bytes), size_(lesser(size, most_bytes - 1)), width_(width), shared_(shared) {}

  // The whole block calls both. The list stops at any run that is unusual or leaves the window.
  HR_DEVICE RunCounts list() const {
    find_hops();
    if (thread_index() == 0) follow_hops();
    sync_block();
    const u32 entries = shared_.entries;
    if (const u32 first = thread_index() * hop_runs; first < entries) {
      u32 offset = shared_.offsets[first];
      HR_NO_UNROLL
      for (u32 run = 1; run < hop_runs; ++run) {
        offset = run_at(offset).end;
        shared_.offsets[first + run] = static_cast<u16>(offset);
      }
    }
    sync_block();
    const u32 values = place_values(entries);
    sync_block();
    return {entries, shared_.bytes, values};
  }

  // Puts the first `count` values that were listed, from `first_index` on.
  template <class Sink>
  HR_DEVICE void expand(u32 count, u32 first_index, Sink& sink) const {
    const u32 entries = shared_.entries;
    for (u32 first = thread_index(); first < count; first += values_in_flight * page_threads) {
      u32 wanted[values_in_flight];
      u32 found[values_in_flight] = {};
      HR_UNROLL
      for (u32 k = 0; k < values_in_flight; ++k) {
        wanted[k] = lesser(first + k * page_threads, count - 1);
      }
      for (u32 left = entries; left > 1; left -= left / 2) {
        HR_UNROLL
        for (u32 k = 0; k < values_in_flight; ++k) {
          if (shared_.first_values[found[k] + left / 2] <= wanted[k]) found[k] += left / 2;
        }
      }
      decltype(sink.fetch(0U)) values[values_in_flight];
      HR_UNROLL
      for (u32 k = 0; k < values_in_flight; ++k) values[k] = sink.fetch(load(found[k], wanted[k]));
      HR_UNROLL
      for (u32 k = 0; k < values_in_flight; ++k) {
        const u32 value = first + k * page_threads;
        if (value < count) sink.put(first_index + value, values[k]);
      }
    }
  }

 private:
  static constexpr u32 hop_runs = 16;
  static constexpr u32 packed_flag = 0x8000;

  // Where the list stops, it has no values and ends where it starts.
  struct Run {
    u32 end;
    u32 values;
    u32 payload;
  };

  [[nodiscard]] HR_DEVICE Run run_at(u32 offset) const {
    const Run stop{offset, 0, offset};
    if (offset + 2 > size_) return stop;
    const u32 low = bytes_[offset];
    const u32 high = low < 0x80 ? 0U : bytes_[offset + 1];
    const u32 count = (low & 0x7f) >> 1 | high << 6;
    const bool is_packed = (low & 1) != 0;
    const u32 payload = offset + (low < 0x80 ? 1 : 2);
    const u32 end = payload + (is_packed ? count * width_ : divide_up(width_, 8U));
    if (high >= 0x80 || count == 0 || end > size_) return stop;
    return {end, is_packed ? 8 * count : count, is_packed ? payload | packed_flag : payload};
  }

  HR_DEVICE void find_hops() const {
    constexpr u32 thread_bytes = most_bytes / page_threads;
    u16 hops[thread_bytes];
    HR_UNROLL
    for (u32 k = 0; k < thread_bytes; ++k) {
      hops[k] = static_cast<u16>(run_at(thread_index() + k * page_threads).end);
    }
    HR_NO_UNROLL
    for (u32 runs = 1;; runs *= 2) {
      HR_UNROLL
      for (u32 k = 0; k < thread_bytes; ++k)
        shared_.hops[thread_index() + k * page_threads] = hops[k];
      sync_block();
      if (runs == hop_runs) return;
      HR_UNROLL
      for (u16& hop : hops) hop = shared_.hops[hop];
      sync_block();
    }
  }

  HR_DEVICE void follow_hops() const {
    u32 entries = 0;
    for (u16 offset = 0; entries < most_entries; offset = shared_.hops[offset]) {
      shared_.offsets[entries] = offset;
      entries += hop_runs;
      if (shared_.hops[offset] == offset) break;
    }
    shared_.entries = entries;
  }

  // Returns how many there are.
  [[nodiscard]] HR_DEVICE u32 place_values(u32 entries) const {
    constexpr u32 thread_entries = most_entries / page_threads;
    static_assert(hop_runs % thread_entries == 0);
    const u32 first = thread_index() * thread_entries;
    u32 before[thread_entries] = {};
    u32 values = 0;
    if (first < entries) {
      HR_UNROLL
      for (u32 k = 0; k < thread_entries; ++k) {
        const Run run = run_at(shared_.offsets[first + k]);
        shared_.offsets[first + k] = static_cast<u16>(run.payload);
        if (first + k == entries - 1) shared_.bytes = run.end;
        before[k] = values;
        values += run.values;
      }
    }
    const BlockSum<u32> sum = block_exclusive_sum(values, shared_.sums);
    HR_UNROLL
    for (u32 k = 0; k < thread_entries; ++k)
      shared_.first_values[first + k] = sum.before + before[k];
    return sum.total;
  }

  [[nodiscard]] HR_DEVICE u32 load(u32 entry, u32 value) const {
    const u32 payload = shared_.offsets[entry];
    const bool is_packed = (payload & packed_flag) != 0;
    const u32 first_bit = is_packed ? (value - shared_.first_values[entry]) * width_ : 0;
    return load_bits<u32>(bytes_ + (payload & ~packed_flag), first_bit,
                          is_packed ? width_ : round_up(width_, 8U));
  }

  const u8* bytes_;
  u32 size_;
  u32 width_;
  Shared& shared_;
};

}  // namespace headrace::parquet
