// Decides how a file's columns are read, given the types that Polars expects.
//
// A file may state a column's type twice, in Parquet's schema and in Arrow's. Where the two differ,
// which one counts depends on Polars' version, so the expected type picks between them, and all
// files of a scan must agree on both.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "headrace/column/type.hpp"
#include "headrace/io/parquet/arrow_schema.hpp"
#include "headrace/io/parquet/footer.hpp"
#include "headrace/io/parquet/nesting.hpp"
#include "headrace/io/parquet/value_format.hpp"
#include "headrace/io/scan_request.hpp"

namespace headrace::parquet {

enum class Form : u8 {
  plain,   // Its pages decode to the scan's type.
  cast,    // They decode to another.
  absent,  // It is all nulls, and has no pages.
  nested,  // It is assembled from leaves, and has no pages of its own.
  leaf,
  levels,  // A leaf whose values are not decoded.
};

// What Polars' options must judge, or what must be alike in all files.
struct TypeFindings {
  std::map<Difference, std::string> differences;  // With what to say if one is not allowed.
  std::string extra_fields;
  std::string peculiarities;       // All that makes Polars' type, and that the engine's lacks.
  bool needs_known_rules = false;  // A cast that takes no option in the Polars that shows them.

  [[nodiscard]] bool has(Difference difference) const { return differences.contains(difference); }
  bool operator==(const TypeFindings&) const = default;
};

// Values that are decoded as one type and cast to another.
struct Cast {
  DataType from;
  DataType to;
  bool is_from_half = false;  // Then `from` is Int64, and holds two bytes in the other order.
};

struct ColumnType {
  ValueFormat format;
  PhysicalType physical = PhysicalType::boolean;
  bool optional = false;
  DataType in_parquet;
  Form form = Form::plain;
  LeafLevels levels{};
  // These are null in an ordinary column, which keeps a catalog of many files small.
  std::shared_ptr<const Cast> cast{};
  std::shared_ptr<const struct Shape> shape{};
  std::shared_ptr<const TypeFindings> noted{};

  [[nodiscard]] bool is_leaf() const { return form >= Form::leaf; }
  [[nodiscard]] const TypeFindings& findings() const;
};

// For a column that is no group. It has the form `plain`, `cast` or `absent`.
ColumnType resolve_primitive(const SchemaColumn& column, const ArrowField* field,
                             const DataType& expected, TypeFindings& findings);

// `footer` was read for the columns of `schema`. A column that no option lets Polars read as its
// type there is a `schema` Error, and one that only Polars can read is unsupported.
std::vector<ColumnType> resolve_types(const Footer& footer, const Schema& schema);

}  // namespace headrace::parquet
