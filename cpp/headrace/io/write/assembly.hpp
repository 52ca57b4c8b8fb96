// Lays out a device buffer from the front, and then fills it with a few launches.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "headrace/io/write/kernels/bytes.hpp"
#include "headrace/memory/workspace.hpp"

namespace headrace::writing {

struct DeviceBytes {
  const u8* data = nullptr;
  u64 size = 0;
};

class Assembly {
 public:
  [[nodiscard]] u64 size() const { return size_; }

  void add(std::string_view bytes);
  void add(DeviceBytes bytes);
  // `count` values of the list, which take so many bytes.
  void add(const Leaf& leaf, const ValueList& list, u32 first, u32 count, u64 bytes);
  // Leaves bytes for the caller to write, and returns their offset.
  u64 skip(u64 bytes);

  [[nodiscard]] std::size_t reservation() const;
  Buffer build(Workspace& workspace) const;

 private:
  u64 size_ = 0;
  std::string literals_;
  std::vector<Move> moves_;  // Those without a source take the next of the literals.
  u64 tiles_ = 0;
  std::vector<PlainSpan> spans_;
  u64 span_threads_ = 0;
};

}  // namespace headrace::writing
