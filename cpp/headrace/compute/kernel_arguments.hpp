// The argument struct of a generated kernel, whose size is known only at run time.
// Every member is made of whole 64-bit words, so appending them gives the compiler's layout.
#pragma once

#include <cstring>
#include <type_traits>
#include <vector>

#include "headrace/column/column.hpp"
#include "headrace/device/device.hpp"
#include "headrace/device/kernel_entry.hpp"

namespace headrace {

// What CUDA allows, less room for a kernel's fixed arguments.
inline constexpr std::size_t max_argument_bytes = 32000;

class KernelArguments {
 public:
  template <class T>
  KernelArguments& add(const T& member) {
    // NOLINTNEXTLINE(bugprone-sizeof-expression): pointers are members too.
    constexpr std::size_t bytes = sizeof(T);
    static_assert(std::is_trivially_copyable_v<T> && bytes % sizeof(u64) == 0);
    words_.resize(words_.size() + (bytes / sizeof(u64)));
    std::memcpy(&*(words_.end() - (bytes / sizeof(u64))), static_cast<const void*>(&member), bytes);
    return *this;
  }

  KernelArguments& add(const KernelArguments& members) {
    words_.insert(words_.end(), members.words_.begin(), members.words_.end());
    return *this;
  }

  KernelArguments& add_outputs(const std::vector<Column>& columns) {
    for (const Column& column : columns) add(column.mutable_view());
    return add(MutableColumnView{});
  }

  void launch(Stream& stream, const KernelCode& kernel, i64 count) const {
    stream.launch(kernel, count, words_.data(), words_.size() * sizeof(u64));
  }

 private:
  std::vector<u64> words_;
};

inline KernelCode map_kernel_of(const Module& module, const char* name) {
  return module.resolve({name, KernelCode::Shape::map, map_threads, 0, nullptr, nullptr});
}

}  // namespace headrace
