// How one file stores a nested column: the scan's type, with a leaf for each of its nodes.
// Fields that the scan's type lacks are left out, and those that the file lacks are null.
#pragma once

#include <string>
#include <vector>

#include "headrace/io/parquet/column_type.hpp"

namespace headrace::parquet {

struct ShapeNode {
  NodeLayout layout;
  std::size_t leaf = 0;  // Whose levels describe it. A first child has its parent's.
  std::vector<ShapeNode> children{};
};

struct ShapeLeaf {
  ColumnType type;
  DataType decoded;
  std::size_t place = 0;  // Among all of the column's leaves in the file.
  // For each entry: the nodes that it describes, and at most what those add to a value, but text.
  u32 nodes = 0;
  u32 item_bytes = 0;
};

struct Shape {
  ShapeNode root;
  std::vector<ShapeLeaf> leaves;
  std::string key;  // Equal for files whose pages can be assembled together.
};

Shape resolve_shape(const FileSchema& schema, const SchemaColumn& column, const ArrowField* field,
                    const DataType& expected, TypeFindings& findings);

// An estimate of what so many entries of a leaf, in pages of so many bytes, add to the values.
u64 assembled_bytes(const ShapeLeaf& leaf, const ColumnChunk& chunk, u64 entries, u64 page_bytes);

}  // namespace headrace::parquet
