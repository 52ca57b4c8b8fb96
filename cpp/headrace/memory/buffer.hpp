// A shared view of an allocation. The allocation is freed, on the stream that made it, when the
// last view of it goes.
#pragma once

#include <cstddef>
#include <memory>
#include <utility>

#include "headrace/device/error.hpp"
#include "headrace/device/portable.hpp"

namespace headrace {

class Buffer {
 public:
  Buffer() = default;
  Buffer(std::shared_ptr<u8> data, std::size_t size) : data_(std::move(data)), size_(size) {}

  [[nodiscard]] u8* data() const { return data_.get(); }
  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] bool empty() const { return size_ == 0; }

  template <class T>
  [[nodiscard]] T* as() const {
    return reinterpret_cast<T*>(data_.get());
  }

  [[nodiscard]] Buffer slice(std::size_t offset, std::size_t size) const {
    expect(offset <= size_ && size <= size_ - offset, "a slice lies inside its buffer");
    if (size == 0) return {};
    return {std::shared_ptr<u8>(data_, data() + offset), size};
  }

 private:
  std::shared_ptr<u8> data_;
  std::size_t size_ = 0;
};

}  // namespace headrace
