// Writing a message's fields, and reading them with every length checked. Ranks share a byte order.
#pragma once

#include <string_view>
#include <type_traits>

#include "headrace/comm/payload.hpp"
#include "headrace/device/error.hpp"

namespace headrace::comm {

template <class T>
concept Plain = std::has_unique_object_representations_v<T>;

template <Plain T>
void put(Bytes& message, const T& value) {
  message.append(reinterpret_cast<const char*>(&value), sizeof(T));
}

inline void put(Bytes& message, const Bytes& text) {
  put(message, u64{text.size()});
  message += text;
}

template <class... Fields>
Bytes encode(const Fields&... fields) {
  Bytes message;
  (put(message, fields), ...);
  return message;
}

class Reader {
 public:
  Reader(std::string_view message, int source) : rest_(message), source_(source) {}

  [[nodiscard]] int source() const { return source_; }

  void require(bool holds, const char* otherwise) const {
    if (!holds) {
      fail(ErrorKind::corrupt_data, "refused a malformed message from rank ", source_, ": ",
           otherwise);
    }
  }

  template <Plain T>
  T take() {
    T value;
    take_bytes(sizeof(T)).copy(reinterpret_cast<char*>(&value), sizeof(T));
    return value;
  }

  template <class Enum>
  Enum take_up_to(Enum last) {
    const auto value = take<Enum>();
    require(value <= last, "it names something unknown");
    return value;
  }

  bool take_flag() { return take_up_to(u8{1}) != 0; }
  Bytes take_text() { return Bytes(take_bytes(take<u64>())); }
  void finish() const { require(rest_.empty(), "it is too long"); }

 private:
  std::string_view take_bytes(u64 count) {
    require(count <= rest_.size(), "it ends early");
    const std::string_view bytes = rest_.substr(0, count);
    rest_.remove_prefix(count);
    return bytes;
  }

  std::string_view rest_;
  int source_;
};

}  // namespace headrace::comm
