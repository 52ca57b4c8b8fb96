#include "headrace/io/parquet/thrift.hpp"

#include <utility>

#include "headrace/io/parquet/errors.hpp"

namespace headrace::parquet {

void ThriftReader::fail_malformed() { damaged("its metadata is malformed"); }

void ThriftReader::fail_at_end() {
  ran_out_ = true;
  damaged("its metadata ends early");
}

const u8* ThriftReader::take(u64 size) {
  if (size > static_cast<u64>(end_ - next_)) fail_at_end();
  return std::exchange(next_, next_ + size);
}

u64 ThriftReader::read_varint() {
  u64 value = 0;
  for (int shift = 0; shift < 64; shift += 7) {
    const u8 byte = next_byte();
    value |= u64{byte & 0x7fU} << shift;
    if (byte < 0x80) return value;
  }
  fail_malformed();
}

bool ThriftReader::read_bool(WireType type) {
  require(type == WireType::boolean_true || type == WireType::boolean_false);
  return type == WireType::boolean_true;
}

i64 ThriftReader::read_i64(WireType type) {
  if (type == WireType::int8) return static_cast<i8>(next_byte());
  require(type >= WireType::int16 && type <= WireType::int64);
  const u64 zigzag = read_varint();
  return static_cast<i64>((zigzag >> 1) ^ (0 - (zigzag & 1)));
}

i32 ThriftReader::read_i32(WireType type) {
  const i64 value = read_i64(type);
  require(std::in_range<i32>(value));
  return static_cast<i32>(value);
}

i64 ThriftReader::read_count(WireType type) {
  const i64 value = read_i64(type);
  if (value < 0) damaged("its metadata has a negative size");
  return value;
}

std::string_view ThriftReader::read_binary(WireType type) {
  require(type == WireType::binary);
  const u64 size = read_varint();
  return {reinterpret_cast<const char*>(take(size)), size};
}

ThriftReader::ListHeader ThriftReader::read_list_header() {
  const u8 header = next_byte();
  const u64 short_size = header >> 4;
  return {static_cast<WireType>(header & 15), short_size == 15 ? read_varint() : short_size};
}

// Every element takes a byte at least, which bounds the loops over a lying size.
void ThriftReader::skip_element(WireType type, int depth) {
  const bool is_boolean = type == WireType::boolean_true || type == WireType::boolean_false;
  skip_nested(is_boolean ? WireType::int8 : type, depth);
}

void ThriftReader::skip_nested(WireType type, int depth) {
  if (depth > max_depth) damaged("its metadata is nested more than ", max_depth, " deep");
  switch (type) {
    case WireType::boolean_true:
    case WireType::boolean_false: return;
    case WireType::int8: take(1); return;
    case WireType::int16:
    case WireType::int32:
    case WireType::int64: read_varint(); return;
    case WireType::float64: take(8); return;
    case WireType::uuid: take(16); return;
    case WireType::binary: take(read_varint()); return;
    case WireType::list:
    case WireType::set: {
      const ListHeader list = read_list_header();
      for (u64 i = 0; i < list.size; ++i) skip_element(list.type, depth + 1);
      return;
    }
    case WireType::map: {
      const u64 size = read_varint();
      const u8 types = size == 0 ? 0 : next_byte();
      for (u64 i = 0; i < size; ++i) {
        skip_element(static_cast<WireType>(types >> 4), depth + 1);
        skip_element(static_cast<WireType>(types & 15), depth + 1);
      }
      return;
    }
    case WireType::structure:
      read_struct(type, [&](i32, WireType field) { skip_nested(field, depth + 1); });
      return;
    default: fail_malformed();
  }
}

}  // namespace headrace::parquet
