#include "headrace/io/parquet/arrow_schema.hpp"

#include <array>
#include <utility>

#include "headrace/io/parquet/errors.hpp"
#include "headrace/io/parquet/nesting.hpp"

namespace headrace::parquet {
namespace {

[[noreturn]] void unreadable() { unsupported("its ARROW:schema cannot be read"); }

std::string decode_base64(std::string_view text) {
  constexpr std::string_view alphabet =
      "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  while (text.ends_with('=')) text.remove_suffix(1);
  std::string bytes;
  u32 bits = 0;
  int count = 0;
  for (const char digit : text) {
    const std::size_t value = alphabet.find(digit);
    if (value == std::string_view::npos) unreadable();
    bits = bits << 6 | static_cast<u32>(value);
    count += 6;
    if (count >= 8) {
      count -= 8;
      bytes.push_back(static_cast<char>(bits >> count));
    }
  }
  return bytes;
}

// A table of a FlatBuffer. Fields go by their position in the table's definition.
class Table {
 public:
  static Table root(std::string_view buffer) { return {buffer, Table(buffer, 0).follow(0)}; }

  [[nodiscard]] bool has(u32 field) const { return locate(field) != 0; }

  template <class T>
  [[nodiscard]] T scalar(u32 field, T otherwise) const {
    return has(field) ? load<T>(locate(field)) : otherwise;
  }

  [[nodiscard]] Table table(u32 field) const {
    if (!has(field)) unreadable();
    return {buffer_, follow(locate(field))};
  }

  [[nodiscard]] std::string_view text(u32 field) const {
    if (!has(field)) return {};
    const u64 start = follow(locate(field));
    return bytes(start + sizeof(u32), load<u32>(start));
  }

  [[nodiscard]] u32 vector_size(u32 field) const {
    return has(field) ? load<u32>(follow(locate(field))) : 0;
  }

  [[nodiscard]] Table element(u32 field, u32 index) const {
    return {buffer_, follow(follow(locate(field)) + sizeof(u32) * (u64{index} + 1))};
  }

 private:
  Table(std::string_view buffer, u64 position) : buffer_(buffer), position_(position) {}

  [[nodiscard]] std::string_view bytes(u64 start, u64 size) const {
    if (start > buffer_.size() || size > buffer_.size() - start) unreadable();
    return buffer_.substr(start, size);
  }

  template <class T>
  [[nodiscard]] T load(u64 start) const {
    T value;
    bytes(start, sizeof(T)).copy(reinterpret_cast<char*>(&value), sizeof(T));
    return value;
  }

  [[nodiscard]] u64 follow(u64 reference) const { return reference + load<u32>(reference); }

  [[nodiscard]] u64 locate(u32 field) const {
    const u64 vtable = position_ - static_cast<u64>(i64{load<i32>(position_)});
    const u64 entry = sizeof(u16) * (u64{field} + 2);
    const u16 offset = entry < load<u16>(vtable) ? load<u16>(vtable + entry) : 0;
    return offset == 0 ? 0 : position_ + offset;
  }

  std::string_view buffer_;
  u64 position_;
};

// The members of Arrow's `Type` union that Headrace has.
enum class ArrowType : u8 {
  none = 0,
  null = 1,
  integer = 2,
  floating_point = 3,
  binary = 4,
  utf8 = 5,
  boolean = 6,
  decimal = 7,
  date = 8,
  time = 9,
  timestamp = 10,
  list = 12,
  structure = 13,
  fixed_size_binary = 15,
  fixed_size_list = 16,
  map = 17,
  duration = 18,
  large_binary = 19,
  large_utf8 = 20,
  large_list = 21,
  binary_view = 23,
  utf8_view = 24,
};

i64 ticks_of_unit(i16 unit) {
  constexpr std::array<i64, 4> ticks{1, 1'000, 1'000'000, 1'000'000'000};
  if (unit < 0 || unit > 3) unreadable();
  return ticks[static_cast<std::size_t>(unit)];
}

// Polars' name for a zone: whole-hour offsets become Etc zones, whose sign is the other way round.
std::string polars_time_zone(std::string_view zone) {
  if (zone == "+00:00" || zone == "00:00" || zone == "utc") return "UTC";
  const bool is_offset = zone.starts_with('+') || zone.starts_with('-');
  if (!is_offset || zone.size() != 6 || !zone.ends_with(":00")) return std::string(zone);
  const std::string_view hours = zone[1] == '0' ? zone.substr(2, 1) : zone.substr(1, 2);
  return join_text("Etc/GMT", zone[0] == '+' ? '-' : '+', hours);
}

std::optional<DeclaredType> declared_type(ArrowType id, const Table& type) {
  constexpr i16 second = 0;
  constexpr i16 millisecond = 1;
  switch (id) {
    case ArrowType::null: return DeclaredType{{TypeId::null}};
    case ArrowType::boolean: return DeclaredType{{TypeId::boolean}};
    case ArrowType::integer:
      return integer_type(type.scalar<i32>(0, 0), type.scalar<u8>(1, 0) != 0);
    case ArrowType::floating_point:
      if (type.scalar<i16>(0, 0) == 0) return DeclaredType{{TypeId::float32}, 0, true};
      if (type.scalar<i16>(0, 0) == 1) return DeclaredType{{TypeId::float32}};
      if (type.scalar<i16>(0, 0) == 2) return DeclaredType{{TypeId::float64}};
      return std::nullopt;
    case ArrowType::binary:
    case ArrowType::large_binary:
    case ArrowType::binary_view:
    case ArrowType::fixed_size_binary: return DeclaredType{{TypeId::binary}};
    case ArrowType::utf8:
    case ArrowType::large_utf8:
    case ArrowType::utf8_view: return DeclaredType{{TypeId::string}};
    case ArrowType::decimal:
      return DeclaredType{{TypeId::decimal, type.scalar<i32>(0, 0), type.scalar<i32>(1, 0)}};
    case ArrowType::date:
      if (type.scalar<i16>(0, millisecond) != millisecond) return DeclaredType{{TypeId::date}};
      return temporal_type(TypeId::datetime, 1'000);
    case ArrowType::time:
      return temporal_type(TypeId::time, ticks_of_unit(type.scalar<i16>(0, millisecond)));
    case ArrowType::duration:
      return temporal_type(TypeId::duration, ticks_of_unit(type.scalar<i16>(0, millisecond)));
    case ArrowType::timestamp:
      return temporal_type(TypeId::datetime, ticks_of_unit(type.scalar<i16>(0, second)),
                           polars_time_zone(type.text(1)));
    default: return std::nullopt;
  }
}

// Fields may share their parts, so a short message could otherwise stand for a vast schema.
class WorkLimit {
 public:
  explicit WorkLimit(std::size_t message_bytes) : left_(16 * message_bytes) {}
  void spend(std::size_t bytes) {
    if (bytes > left_) unreadable();
    left_ -= bytes;
  }

 private:
  std::size_t left_;
};

constexpr u32 custom_metadata = 6;

u64 hash_of_metadata(const Table& field, WorkLimit& limit) {
  u64 hash = 0;
  for (u32 i = 0; i < field.vector_size(custom_metadata); ++i) {
    for (const u32 part : {0U, 1U}) {
      const std::string_view text = field.element(custom_metadata, i).text(part);
      limit.spend(text.size() + 1);
      hash = (hash * 31) + std::hash<std::string_view>{}(text);
    }
  }
  return hash;
}

bool is_extension(const Table& field, WorkLimit& limit) {
  for (u32 i = 0; i < field.vector_size(custom_metadata); ++i) {
    limit.spend(1);
    const Table pair = field.element(custom_metadata, i);
    // Polars reads a UUID as the bytes that store it.
    if (pair.text(0) == "ARROW:extension:name") return pair.text(1) != "arrow.uuid";
  }
  return false;
}

Nesting nesting_of(ArrowType id) {
  if (id == ArrowType::structure) return Nesting::structure;
  const bool is_list = id == ArrowType::list || id == ArrowType::large_list ||
                       id == ArrowType::fixed_size_list || id == ArrowType::map;
  return is_list ? Nesting::list : Nesting::none;
}

// What lies deeper than any of the engine's types is left without a type.
ArrowField read_field(const Table& field, WorkLimit& limit, u32 depth) {
  constexpr u32 dictionary = 4;
  constexpr u32 children = 5;
  constexpr std::size_t child_bytes = 128;
  const auto id = field.scalar(2, ArrowType{});
  ArrowField result{std::string(field.text(0)), declared_type(id, field.table(3))};
  limit.spend(result.name.size() + (result.declared ? result.declared->type.time_zone.size() : 0));
  const bool is_categorical =
      field.has(dictionary) && result.declared && result.declared->type.id == TypeId::string;
  if (is_categorical) result.categories = hash_of_metadata(field, limit) | 1;
  if (is_extension(field, limit)) {
    result.declared.reset();
  } else if (nesting_of(id) != Nesting::none && depth < most_nesting) {
    result.nesting = nesting_of(id);
    if (id == ArrowType::fixed_size_list) result.length = field.table(3).scalar<i32>(0, 0);
    for (u32 i = 0; i < field.vector_size(children); ++i) {
      limit.spend(child_bytes);
      result.children.push_back(read_field(field.element(children, i), limit, depth + 1));
    }
  }
  return result;
}

}  // namespace

DeclaredType temporal_type(TypeId id, i64 ticks_per_second, std::string time_zone) {
  DataType type{.id = id, .time_zone = std::move(time_zone)};
  if (id != TypeId::time && ticks_per_second < 1'000'000) type.unit = TimeUnit::ms;
  if (id != TypeId::time && ticks_per_second > 1'000'000) type.unit = TimeUnit::ns;
  return {type, ticks_per_second};
}

i64 ticks_per_second_of(const DataType& type) {
  if (type.id == TypeId::time || type.unit == TimeUnit::ns) return 1'000'000'000;
  return type.unit == TimeUnit::us ? 1'000'000 : 1'000;
}

std::optional<DeclaredType> integer_type(i32 bits, bool is_signed) {
  switch (bits) {
    case 8: return DeclaredType{{is_signed ? TypeId::int8 : TypeId::uint8}};
    case 16: return DeclaredType{{is_signed ? TypeId::int16 : TypeId::uint16}};
    case 32: return DeclaredType{{is_signed ? TypeId::int32 : TypeId::uint32}};
    case 64: return DeclaredType{{is_signed ? TypeId::int64 : TypeId::uint64}};
    default: return std::nullopt;
  }
}

std::vector<ArrowField> parse_arrow_schema(std::string_view encoded) {
  const std::string bytes = decode_base64(encoded);
  std::string_view buffer = bytes;
  // A continuation marker and the message's size come first.
  if (buffer.size() >= 8 && buffer.starts_with("\xff\xff\xff\xff")) buffer.remove_prefix(8);
  const Table message = Table::root(buffer);
  constexpr u8 schema_header = 1;
  if (message.scalar<u8>(1, 0) != schema_header) unreadable();
  const Table schema = message.table(2);
  WorkLimit limit(buffer.size());
  std::vector<ArrowField> fields;
  for (u32 i = 0; i < schema.vector_size(1); ++i) {
    fields.push_back(read_field(schema.element(1, i), limit, 0));
  }
  return fields;
}

}  // namespace headrace::parquet
