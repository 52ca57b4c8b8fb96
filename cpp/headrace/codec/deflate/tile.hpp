// A tile of a Deflate stream in shared memory, and the search for where its tokens start.
//
// Each thread skims a slice from a guessed start. A prefix code that is read from a wrong place
// soon falls into step, so most slices are left at the right place even so. Threads then start
// again from where their neighbours left off, until the chain from the first is unbroken. That
// chain grows in every round, so a code that never falls into step costs time but is read right.
#pragma once

#include "headrace/codec/deflate/decode_tables.hpp"

namespace headrace::codec::deflate {

// One thread's place in a tile.
class BitCursor {
 public:
  static constexpr u32 words_read_ahead = 3;

  HR_DEVICE BitCursor(const u32* words, u32 position)
      : words_(words),
        position_(position),
        low_(words[position / 32]),
        high_(words[position / 32 + 1]),
        next_(words[position / 32 + 2]) {}

  [[nodiscard]] HR_DEVICE u32 position() const { return position_; }
  [[nodiscard]] HR_DEVICE u32 peek() const { return funnel_right(low_, high_, position_); }

  // At most 32.
  HR_DEVICE void skip(u32 bits) {
    const u32 before = position_;
    position_ += bits;
    if (((before ^ position_) & 32) != 0) {
      low_ = high_;
      high_ = next_;
      next_ = words_[position_ / 32 + 2];
    }
  }

 private:
  const u32* words_;
  u32 position_;
  u32 low_;
  u32 high_;
  u32 next_;
};

// The tokens that start in one thread's slice.
struct Slice {
  u32 start;
  u32 output_bytes;
};

// Where the last token ends, and Entry::end or Entry::invalid if that is why.
struct Exit {
  u32 position : 18;
  u32 stop : 14;
};

// Lives in shared memory. All threads of the block make each call.
class Tile {
 public:
  static constexpr u32 threads = tuning::decoder_threads;
  static constexpr u32 slice_bits = 32 * tuning::slice_words;
  static constexpr u32 max_bits = threads * slice_bits;

  // Loads so many bits from `position` on, with zeros past the input, and returns the place of the
  // first. Barriers lie between this and other uses of the tile.
  HR_DEVICE u32 load(const Bytes& input, u64 position, u32 bits) {
    const u32 skew = misalignment(input.data, 4);
    const u32* aligned = reinterpret_cast<const u32*>(input.data - skew);
    const u32 first = static_cast<u32>((position + 8 * skew) / 32);
    const u32 whole = (skew + input.size) / 4;
    const u32 last_bits = (skew + input.size) % 4 * 8;
    const u32 count = bits / 32 + spare_words;
    for (u32 i = thread_index(); i < count; i += threads) {
      words_[i] = first + i < whole ? aligned[first + i] : 0;
    }
    if (last_bits != 0 && whole - first < count && (whole - first) % threads == thread_index()) {
      words_[whole - first] = low_bits(aligned[whole], last_bits);
    }
    return static_cast<u32>(position + 8 * skew) % 32;
  }

  [[nodiscard]] HR_DEVICE BitCursor cursor(u32 position) const { return {words_, position}; }

  // Shares out the tokens that start in the `bits` from `first` on, up to the end of the block.
  HR_DEVICE Slice split(const DecodeTables& tables, u32 first, u32 bits, Exit& tile_exit) {
    const u32 thread = thread_index();
    const u32 last = (bits - 1) / slice_bits;
    const u32 end = first + lesser((thread + 1) * slice_bits, bits);
    Slice slice{first + thread * slice_bits, 0};
    Exit exit{};
    bool is_stale = thread <= last;
    for (u32 round = 0;; ++round) {
      u32* first_event = first_events_ + round % 2;
      if (thread == 0) *first_event = ~0U;
      if (is_stale) exits_[thread] = exit = skim(tables, slice, end);
      sync_block();
      if (thread <= last) {
        const Exit before = exits_[greater(thread, 1U) - 1];
        is_stale = thread > 0 && before.stop == 0 && before.position != slice.start;
        if (is_stale) slice.start = before.position;
        if (is_stale || exit.stop != 0 || thread == last) {
          atomic_min(first_event, 2 * thread + (is_stale ? 0 : 1));
        }
      }
      sync_block();
      const u32 event = *first_event;
      if (event % 2 == 0) continue;
      tile_exit = exits_[event / 2];
      return thread <= event / 2 ? slice : Slice{first, 0};
    }
  }

 private:
  // For the first bit's place in its word, a last token of 48 bits, and the cursor.
  static constexpr u32 spare_words = 4 + BitCursor::words_read_ahead;
  static_assert(max_bits + 32 * spare_words < 1U << 18 && slice_bits >= 48);

  HR_DEVICE Exit skim(const DecodeTables& tables, Slice& slice, u32 end) const {
    BitCursor bits = cursor(slice.start);
    u32 output_bytes = 0;
    Entry entry{0};
    while (bits.position() < end || entry.is(Entry::length)) {
      const u32 next = bits.peek();
      entry = tables.find(next, entry.is(Entry::length));
      bits.skip(entry.all_bits());
      if (entry.is(Entry::end | Entry::invalid)) break;
      if (!entry.is(Entry::distance))
        output_bytes += entry.is(Entry::length) ? entry.value(next) : 1;
    }
    slice.output_bytes = output_bytes;
    return {bits.position(), entry.word & (Entry::end | Entry::invalid)};
  }

  u32 words_[max_bits / 32 + spare_words];
  Exit exits_[threads];
  // Twice the first thread that must start again, or that plus one if it ends the chain instead.
  u32 first_events_[2];
};

}  // namespace headrace::codec::deflate
