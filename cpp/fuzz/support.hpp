// What all fuzzers share. Kernels on the host device can use any memory, so the fuzzers give them
// heap blocks, whose bounds AddressSanitizer knows.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdio>
#include <cstdlib>
#include <memory>
#include <span>

#include "headrace/device/device.hpp"

namespace headrace::fuzz {

// Larger outputs only make each run slower.
inline constexpr std::size_t most_output_bytes = std::size_t{1} << 18;

inline void require(bool holds, const char* claim) {
  if (holds) return;
  std::fprintf(stderr, "It is not true that %s.\n", claim);
  std::abort();
}

// Takes ordinary memory, and runs work at once.
inline Stream& stream() {
  static const std::unique_ptr<Stream> eager = host_device().borrow_stream(nullptr);
  return *eager;
}

// Bytes that start `skew` past an aligned address. The aligned 16 bytes at either end may be read,
// and a write to what they hold besides is found when the block goes.
class Block {
 public:
  explicit Block(std::size_t size, std::size_t skew = 0) : size_(size), skew_(skew % 16) {
    void* memory = nullptr;
    require(posix_memalign(&memory, 256, whole_bytes()) == 0, "there is memory");
    memory_.reset(static_cast<u8*>(memory));
    std::fill_n(memory_.get(), whole_bytes(), filler);
  }

  Block(std::span<const u8> bytes, std::size_t skew) : Block(bytes.size(), skew) {
    std::ranges::copy(bytes, data());
  }

  ~Block() {
    const auto is_filler = [](u8 byte) { return byte == filler; };
    require(std::all_of(memory_.get(), data(), is_filler) &&
                std::all_of(data() + size_, memory_.get() + whole_bytes(), is_filler),
            "nothing is written beside a buffer");
  }

  [[nodiscard]] u8* data() const { return memory_.get() + skew_; }

 private:
  static constexpr u8 filler = 0xa5;
  struct Free {
    void operator()(u8* memory) const { std::free(memory); }
  };

  [[nodiscard]] std::size_t whole_bytes() const { return round_up<std::size_t>(skew_ + size_, 16); }

  std::size_t size_;
  std::size_t skew_;
  std::unique_ptr<u8, Free> memory_;
};

}  // namespace headrace::fuzz
