// Repeat offsets (RFC 8878, section 3.1.1.5), resolved by a whole block at once.
//
// Each thread runs its few sequences on a symbolic history, and hands the result to the next
// thread. A symbolic offset means "that slot of that thread's starting history, less so much".
// Pointer jumping then makes every starting history concrete.
#pragma once

#include "headrace/codec/common/bytes.hpp"
#include "headrace/codec/common/lockstep.hpp"
#include "headrace/codec/tuning.hpp"
#include "headrace/device/simt.hpp"

namespace headrace::codec::zstd {

// A concrete offset is below `symbolic`, and is 0 if it is not valid. A symbolic one has a slot in
// its high half, and counts down from 0xffff in its low half.
inline constexpr u32 symbolic = 0x80000000U;
inline constexpr u32 history_slots = 3;

HR_DEVICE u32 reduce_offset(u32 offset, u32 amount) { return greater(offset, amount) - amount; }

struct OffsetHistory {
  u32 recent[history_slots];

  // Returns the offset of a sequence, and remembers it.
  HR_DEVICE u32 apply(u32 offset_value, bool has_literals) {
    const u32 choice = offset_value > 3 ? 4 : offset_value - (has_literals ? 1 : 0);
    u32 offset = lesser(offset_value - 3, max_chunk_bytes);
    if (choice == 0) offset = recent[0];
    if (choice == 1) offset = recent[1];
    if (choice == 2) offset = recent[2];
    if (choice == 3) offset = reduce_offset(recent[0], 1);
    if (choice >= 2) recent[2] = recent[1];
    if (choice >= 1) recent[1] = recent[0];
    recent[0] = offset;
    return offset;
  }
};

// Lives in shared memory. A barrier lies between `hand_on` and `resolve`, and another before the
// next `hand_on`. The warps that take part are the block's first.
class RepeatOffsets {
 public:
  static HR_DEVICE OffsetHistory unknown_history() {
    const u32 first = symbolic | (thread_index() * history_slots) << 16 | 0xffff;
    return {{first, first + (1U << 16), first + (2U << 16)}};
  }

  HR_DEVICE void start_frame() {
    if (thread_index() == 0) carried_ = {{1, 4, 8}};
  }

  HR_DEVICE void hand_on(const OffsetHistory& history) {
    const u32 thread = thread_index();
    HR_UNROLL
    for (u32 i = 0; i < history_slots; ++i) {
      if (thread == 0) slots_[i] = carried_.recent[i];
      slots_[(thread + 1) * history_slots + i] = history.recent[i];
    }
  }

  // No thread waits for another: references only lead backwards, and any version of a slot is true.
  HR_DEVICE void resolve() {
    u32* own = slots_ + thread_index() * history_slots;
    u32 offsets[history_slots] = {own[0], own[1], own[2]};
    while (warp_continues((offsets[0] | offsets[1] | offsets[2]) >= symbolic)) {
      HR_UNROLL
      for (u32& offset : offsets) offset = follow(offset);
      HR_UNROLL
      for (u32 i = 0; i < history_slots; ++i) atomic_store(own + i, offsets[i]);
    }
  }

  // After `resolve`, this makes any of the calling thread's own offsets concrete.
  [[nodiscard]] HR_DEVICE u32 follow(u32 offset) const {
    if (offset < symbolic) return offset;
    return reduce_offset(atomic_load(slots_ + ((offset - symbolic) >> 16)), ~offset & 0xffff);
  }

  // For the last thread that has sequences.
  HR_DEVICE void carry(const OffsetHistory& history) {
    HR_UNROLL
    for (u32 i = 0; i < history_slots; ++i) carried_.recent[i] = follow(history.recent[i]);
  }

 private:
  u32 slots_[(tuning::writer_threads + 1) * history_slots];
  OffsetHistory carried_;
};

}  // namespace headrace::codec::zstd
