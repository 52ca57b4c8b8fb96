// Process-wide state that is never destroyed. At exit, other threads may still be using it, and the
// CUDA runtime that its destructor would call may already be gone.
#pragma once

#include <array>
#include <cstddef>
#include <memory>
#include <utility>

namespace headrace {

template <class T>
class Immortal {
 public:
  template <class... Args>
  explicit Immortal(Args&&... args)
      : value_(std::construct_at(reinterpret_cast<T*>(storage_.data()),
                                 std::forward<Args>(args)...)) {}

  T& operator*() const { return *value_; }
  T* operator->() const { return value_; }

 private:
  alignas(T) std::array<std::byte, sizeof(T)> storage_{};
  T* value_;
};

}  // namespace headrace
