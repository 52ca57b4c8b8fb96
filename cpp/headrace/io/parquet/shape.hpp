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

// At most what some nodes take for each of their slots.
struct SlotBytes {
  u32 scratch = 0;
  u32 assembled = 0;  // Without text.
};

struct ShapeLeaf {
  ColumnType type;
  DataType decoded;
  std::size_t place = 0;  // Among all of the column's leaves in the file.
  // For the nodes that it describes: those outside all lists, and the others.
  SlotBytes per_row{};
  SlotBytes per_entry{};
};

struct Shape {
  ShapeNode root;
  std::vector<ShapeLeaf> leaves;
  std::string key;  // Equal for files whose pages can be assembled together.
};

Shape resolve_shape(const FileSchema& schema, const SchemaColumn& column, const ArrowField* field,
                    const DataType& expected, TypeFindings& findings);

// Some of a leaf's pages.
struct LeafExtent {
  u64 rows = 0;
  u64 entries = 0;
  u64 page_bytes = 0;
};

// An estimate of what they add to the column's values.
u64 assembled_bytes(const ShapeLeaf& leaf, const ColumnChunk& chunk, const LeafExtent& extent);

}  // namespace headrace::parquet
