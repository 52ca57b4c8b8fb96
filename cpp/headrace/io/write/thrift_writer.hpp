// Writes one struct in Thrift's compact protocol. Fields come in ascending order, under 16 apart.
#pragma once

#include <string>
#include <string_view>

#include "headrace/io/parquet/thrift.hpp"

namespace headrace::writing {

inline std::string varint(u64 number) {
  std::string bytes;
  for (; number >= 0x80; number >>= 7) bytes += static_cast<char>(number | 0x80);
  return bytes += static_cast<char>(number);
}

class ThriftStruct {
 public:
  using WireType = parquet::WireType;

  // For numbers that are not negative, and for enumerations.
  template <class T>
  static std::string number(T value) {
    return varint(2 * static_cast<u64>(value));
  }
  static std::string binary(std::string_view bytes) { return varint(bytes.size()).append(bytes); }

  ThriftStruct& add(i32 id, WireType type, std::string_view encoded) {
    bytes_ += static_cast<char>(((id - last_id_) << 4) | static_cast<i32>(type));
    bytes_ += encoded;
    last_id_ = id;
    return *this;
  }

  template <class T>
  ThriftStruct& add_i32(i32 id, T value) {
    return add(id, WireType::int32, number(value));
  }
  ThriftStruct& add_i64(i32 id, u64 value) { return add(id, WireType::int64, number(value)); }
  ThriftStruct& add_bool(i32 id, bool value) {
    return add(id, value ? WireType::boolean_true : WireType::boolean_false, {});
  }
  ThriftStruct& add_binary(i32 id, std::string_view bytes) {
    return add(id, WireType::binary, binary(bytes));
  }
  ThriftStruct& add_struct(i32 id, const ThriftStruct& inner) {
    return add(id, WireType::structure, inner.encoded());
  }
  ThriftStruct& add_list(i32 id, WireType element, u64 count, std::string_view elements) {
    constexpr u64 long_list = 15;
    std::string header(
        1, static_cast<char>((lesser(count, long_list) << 4) | static_cast<u64>(element)));
    if (count >= long_list) header += varint(count);
    add(id, WireType::list, header).bytes_ += elements;
    return *this;
  }

  [[nodiscard]] std::string encoded() const { return bytes_ + '\0'; }

 private:
  std::string bytes_;
  i32 last_id_ = 0;
};

}  // namespace headrace::writing
