// Lays arrays out one after another in a batch's scratch.
#pragma once

#include <cstddef>

#include "headrace/device/error.hpp"
#include "headrace/device/portable.hpp"

namespace headrace::codec {

inline constexpr std::size_t scratch_alignment = 256;

// Without memory it only adds up the size, so one function can both size and carve a scratch.
class ScratchLayout {
 public:
  ScratchLayout() = default;
  explicit ScratchLayout(void* scratch) : start_(static_cast<u8*>(scratch)) {
    expect(start_ != nullptr && reinterpret_cast<std::size_t>(start_) % scratch_alignment == 0,
           "a codec has scratch memory that is aligned to 256 bytes");
  }

  template <class T>
  T* take(u64 count) {
    u8* array = start_ == nullptr ? nullptr : start_ + bytes_;
    bytes_ += round_up(count * sizeof(T), scratch_alignment);
    return reinterpret_cast<T*>(array);
  }

  [[nodiscard]] std::size_t bytes() const { return bytes_; }

 private:
  u8* start_ = nullptr;
  std::size_t bytes_ = 0;
};

}  // namespace headrace::codec
