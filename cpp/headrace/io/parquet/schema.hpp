// A file's top-level columns, as its footer describes them.
#pragma once

#include <cstddef>
#include <string_view>
#include <vector>

#include "headrace/io/parquet/format.hpp"
#include "headrace/io/parquet/thrift.hpp"

namespace headrace::parquet {

// A logical type, or the converted type that stands in for one.
struct Annotation {
  enum class Kind : u8 {
    none,
    string,
    bytes,
    integer,
    decimal,
    date,
    time,
    timestamp,
    null,
    other
  };
  Kind kind = Kind::none;
  i32 bits = 0;
  bool is_signed = true;
  i32 precision = 0;
  i32 scale = 0;
  i64 ticks_per_second = 0;
  bool adjusted_to_utc = false;
};

struct SchemaColumn {
  std::string_view name;
  bool nested = false;
  bool optional = false;
  PhysicalType physical = PhysicalType::boolean;
  i32 type_length = 0;
  Annotation annotation;
  std::size_t first_leaf = 0;  // The position of its chunk in a row group.
};

struct FileSchema {
  std::vector<SchemaColumn> columns;
  std::size_t leaves = 0;
};

// Reads a list of SchemaElement. The names point into the reader's bytes.
FileSchema read_schema(ThriftReader& reader, WireType type);

}  // namespace headrace::parquet
