// A reader of Thrift's compact protocol that allocates nothing.
// Whatever the bytes, it stays inside them, takes time in proportion to them and nests to a bounded
// depth; anything else is a corrupt_data Error.
#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string_view>

#include "headrace/device/portable.hpp"

namespace headrace::parquet {

enum class WireType : u8 {
  stop,
  boolean_true,
  boolean_false,
  int8,
  int16,
  int32,
  int64,
  float64,
  binary,
  list,
  set,
  map,
  structure,
  uuid,
};

// Each `read` takes the type that the field or list gave the value, and checks it.
class ThriftReader {
 public:
  static constexpr int max_depth = 32;

  explicit ThriftReader(std::span<const u8> bytes)
      : begin_(bytes.data()), next_(begin_), end_(begin_ + bytes.size()) {}

  [[nodiscard]] std::size_t position() const { return static_cast<std::size_t>(next_ - begin_); }
  // Whether the Error that was thrown means that more bytes might have helped.
  [[nodiscard]] bool ran_out() const { return ran_out_; }

  static bool read_bool(WireType type);
  i64 read_i64(WireType type);
  i32 read_i32(WireType type);
  // An integer that is not negative.
  i64 read_count(WireType type);
  std::string_view read_binary(WireType type);
  void skip(WireType type) { skip_nested(type, 0); }

  // `read_field(id, type)` reads or skips each field's value.
  template <class ReadField>
  void read_struct(WireType type, const ReadField& read_field) {
    require(type == WireType::structure);
    for (i32 id = 0;;) {
      const u8 header = next_byte();
      if (header == 0) return;
      id = field_id(header, id);
      read_field(id, static_cast<WireType>(header & 15));
    }
  }

  // The count in a field of the struct that starts here. Nothing after that field is read.
  std::optional<i64> find_count(i32 wanted_id) {
    for (i32 id = 0;;) {
      const u8 header = next_byte();
      if (header == 0) return std::nullopt;
      id = field_id(header, id);
      const auto type = static_cast<WireType>(header & 15);
      if (id == wanted_id) return read_count(type);
      skip(type);
    }
  }

  // `read_element(type)` reads or skips each element, which must not be a boolean.
  template <class ReadElement>
  void read_list(WireType type, const ReadElement& read_element) {
    require(type == WireType::list);
    const ListHeader list = read_list_header();
    require(list.size == 0 || list.type > WireType::boolean_false);
    for (u64 i = 0; i < list.size; ++i) read_element(list.type);
  }

  template <class TakeElement>
  void read_bool_list(WireType type, const TakeElement& take_element) {
    require(type == WireType::list);
    const ListHeader list = read_list_header();
    require(list.size == 0 || list.type == WireType::boolean_true ||
            list.type == WireType::boolean_false);
    for (u64 i = 0; i < list.size; ++i) take_element(next_byte() == 1);
  }

 private:
  struct ListHeader {
    WireType type;
    u64 size;
  };

  static void require(bool well_formed) {
    if (!well_formed) fail_malformed();
  }
  [[noreturn]] static void fail_malformed();
  [[noreturn]] void fail_at_end();

  u8 next_byte() {
    if (next_ == end_) fail_at_end();
    return *next_++;
  }
  i32 field_id(u8 header, i32 last_id) {
    return static_cast<i16>(header >> 4 != 0 ? last_id + (header >> 4) : read_i64(WireType::int16));
  }
  const u8* take(u64 size);
  u64 read_varint();
  ListHeader read_list_header();
  void skip_nested(WireType type, int depth);
  void skip_element(WireType type, int depth);

  const u8* begin_;
  const u8* next_;
  const u8* end_;
  bool ran_out_ = false;
};

}  // namespace headrace::parquet
