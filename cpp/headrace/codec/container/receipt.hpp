// A number that queued work sends to the host. A kernel writes it straight to pinned memory, so it
// costs no copy and no event, and may be dropped before it arrives.
#pragma once

#include <cstddef>
#include <memory>

#include "headrace/device/device.hpp"

namespace headrace::codec::container {

class Receipt {
 public:
  Receipt() = default;
  explicit Receipt(Device& device);

  [[nodiscard]] bool issued() const { return word_ != nullptr; }
  // A kernel stores the value here once, with `atomic_store`. It may be any but all ones.
  [[nodiscard]] u64* address() const { return word_.get(); }

  [[nodiscard]] bool ready() const;
  // Throws unless it is ready.
  [[nodiscard]] u64 value() const;

 private:
  std::shared_ptr<u64> word_;
};

inline constexpr std::size_t max_fetch_bytes = 56;

// Copies a few bytes of device memory to ordinary memory, and waits for them.
void fetch(Stream& stream, void* to, const void* from, std::size_t bytes);

}  // namespace headrace::codec::container
