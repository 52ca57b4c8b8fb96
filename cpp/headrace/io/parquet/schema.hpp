// A file's columns, as its footer describes them.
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
    half,
    list,
    map,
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
  bool is_group = false;
  bool optional = false;
  bool repeated = false;
  PhysicalType physical = PhysicalType::boolean;
  i32 type_length = 0;
  Annotation annotation;
  std::size_t first_leaf = 0;  // The position of its chunk in a row group.
  std::size_t end_leaf = 0;
  std::size_t first_descendant = 0;
  std::size_t end_descendant = 0;

  [[nodiscard]] bool is_nested() const { return is_group || repeated; }
};

// It is stored flat, so that no depth of nesting makes anything recurse.
struct FileSchema {
  std::vector<SchemaColumn> columns;      // At the top level.
  std::vector<SchemaColumn> descendants;  // Of all those, depth first.
  std::size_t leaves = 0;

  [[nodiscard]] std::vector<const SchemaColumn*> children_of(const SchemaColumn& column) const;
};

// Reads a list of SchemaElement. The names point into the reader's bytes.
FileSchema read_schema(ThriftReader& reader, WireType type);

}  // namespace headrace::parquet
