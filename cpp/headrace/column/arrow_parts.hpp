// Makes the Arrow structs that results are handed over in.
#pragma once

#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "headrace/column/arrow_abi.hpp"
#include "headrace/memory/buffer.hpp"

namespace headrace {

// An Arrow view's offset has 31 bits, so a larger heap is shown as windows that start this far
// apart.
inline constexpr u64 heap_window = u64{1} << 30;

// What an exported struct owns. A consumer may move a child out, and release it apart.
template <class T>
struct ArrowParts {
  std::vector<ArrowOwner<T>> children;
  std::vector<T*> child_pointers;
  std::vector<Buffer> memory;
  std::vector<const void*> buffers;
  std::string format;
  std::string name;
};

template <class T>
ArrowOwner<T> hand_over(T exported, std::unique_ptr<ArrowParts<T>> parts) {
  for (ArrowOwner<T>& child : parts->children) parts->child_pointers.push_back(child.get());
  exported.n_children = static_cast<i64>(parts->children.size());
  exported.children = parts->child_pointers.data();
  exported.private_data = parts.release();
  exported.release = [](T* self) {
    const std::unique_ptr<ArrowParts<T>> owned(static_cast<ArrowParts<T>*>(self->private_data));
    self->release = nullptr;
  };
  return ArrowOwner<T>(exported);
}

inline ArrowOwner<ArrowArray> make_array(i64 length, i64 null_count,
                                         std::unique_ptr<ArrowParts<ArrowArray>> parts) {
  ArrowArray array{};
  array.length = length;
  array.null_count = null_count;
  array.n_buffers = static_cast<i64>(parts->buffers.size());
  array.buffers = parts->buffers.data();
  return hand_over(array, std::move(parts));
}

}  // namespace headrace
