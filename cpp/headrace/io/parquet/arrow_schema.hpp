// The Arrow schema that many writers keep in the footer, under the key "ARROW:schema".
// Polars takes types from it that Parquet cannot express: durations, time zones and more.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "headrace/column/type.hpp"

namespace headrace::parquet {

// A type as Polars shows it, and the unit in which the file's writer counted it.
struct DeclaredType {
  DataType type;
  i64 ticks_per_second = 0;  // 0 for what is no time, duration or timestamp.
  bool is_half = false;      // A Float16, which the engine stores as a Float32.

  bool operator==(const DeclaredType&) const = default;
};

DeclaredType temporal_type(TypeId id, i64 ticks_per_second, std::string time_zone = {});
i64 ticks_per_second_of(const DataType& type);
std::optional<DeclaredType> integer_type(i32 bits, bool is_signed);

enum class Nesting : u8 { none, list, structure };

struct ArrowField {
  std::string name;
  std::optional<DeclaredType>
      declared;  // Nothing for a type that Headrace does not have, or a nested one.
  // A hash of what says which Categorical or Enum its strings are, or 0 if they are neither.
  u64 categories = 0;
  Nesting nesting = Nesting::none;  // A map is a list of its entries.
  i32 length = -1;                  // Of a list that has a fixed one.
  std::vector<ArrowField> children{};
};

// `encoded` is an IPC schema message in base 64. One that cannot be read is unsupported.
std::vector<ArrowField> parse_arrow_schema(std::string_view encoded);

}  // namespace headrace::parquet
