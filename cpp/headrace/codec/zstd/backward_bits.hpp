// Reads a Zstd bitstream, from its end to its start, through a ring in shared memory that one
// thread owns. The ring fills asynchronously, so a serial decoder never waits for global memory.
// Reading past the start yields arbitrary bits, and shows in `is_exhausted`.
#pragma once

#include "headrace/codec/common/bytes.hpp"

namespace headrace::codec::zstd {

HR_DEVICE void start_copy(Words4* to_shared, const u8* from_global) {
#ifdef __CUDACC__
  const auto to = static_cast<u32>(__cvta_generic_to_shared(to_shared));
  asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(to),
               "l"(__cvta_generic_to_global(from_global))
               : "memory");
#else
  copy_bytes(to_shared, from_global, sizeof(Words4));
#endif
}

// Closes a group of copies, and waits until only the last `Pending` groups are under way.
template <int Pending>
HR_DEVICE void await_copies() {
#ifdef __CUDACC__
  asm volatile("cp.async.commit_group;\n\tcp.async.wait_group %0;" ::"n"(Pending) : "memory");
#endif
}

// Between two calls of `refill` the reader consumes at most `StepBits`.
template <i32 RingBytes, i32 StepBits>
class BackwardBits {
 public:
  // The first slot repeats the last, so that three neighbouring words never wrap.
  struct Ring {
    Words4 slots[1 + RingBytes / 16];
  };

  // False if the stream is empty or lacks the set bit that marks its end.
  HR_DEVICE bool open(Ring& ring, const u8* stream, u32 bytes) {
    if (bytes == 0 || stream[bytes - 1] == 0) return false;
    const u32 skew = misalignment(stream, 16);
    ring_ = &ring;
    base_ = stream - skew;
    start_ = static_cast<i32>(8 * skew);
    position_ = static_cast<i32>(8 * (skew + bytes - 1) + highest_bit(stream[bytes - 1]));
    requested_ = static_cast<i32>(round_up(skew + bytes, 16U));
    request();
    await_copies<0>();
    return true;
  }

  // Copies under way must land before the ring is used for anything else.
  static HR_DEVICE void close() { await_copies<0>(); }

  HR_DEVICE void refill() {
    request();
    await_copies<pending_steps>();
  }

  // The next 64 bits, the first of them highest.
  [[nodiscard]] HR_DEVICE u64 peek() const {
    const auto position = static_cast<u32>(position_);
    const u8* ring = reinterpret_cast<const u8*>(ring_->slots + 1);
    const u32* word = reinterpret_cast<const u32*>(ring + ((position / 8) & (RingBytes - 4)));
    return u64{funnel_right(word[-1], word[0], position)} << 32 |
           funnel_right(word[-2], word[-1], position);
  }

  HR_DEVICE void skip(u32 bits) { position_ -= static_cast<i32>(bits); }
  HR_DEVICE void put_back(u32 bits) { position_ += static_cast<i32>(bits); }

  [[nodiscard]] HR_DEVICE bool is_exhausted() const { return position_ == start_; }

 private:
  // A refill reaches all but 32 bytes of the ring ahead, which covers this step and so many more.
  static constexpr int pending_steps = 8 * (RingBytes - 32) / StepBits - 1;
  static_assert(pending_steps > 0);

  HR_DEVICE void request() {
    const i32 lowest = greater((position_ >> 3) + 4 - RingBytes, 0);
    HR_NO_UNROLL
    while (requested_ - 16 >= lowest) {
      requested_ -= 16;
      const u32 slot = static_cast<u32>(requested_) % RingBytes / 16 + 1;
      start_copy(ring_->slots + slot, base_ + requested_);
      if (slot == RingBytes / 16) start_copy(ring_->slots, base_ + requested_);
    }
  }

  Ring* ring_ = nullptr;
  const u8* base_ = nullptr;
  i32 start_ = 0;      // In bits from `base_`.
  i32 position_ = 0;   // Likewise; the bits below it are unread.
  i32 requested_ = 0;  // In bytes from `base_`; the ring has or awaits those above it.
};

}  // namespace headrace::codec::zstd
