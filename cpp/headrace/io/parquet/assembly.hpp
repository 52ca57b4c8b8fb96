// Assembles one nested column of a batch from its decoded leaves. It queues work and never waits.
#pragma once

#include <span>
#include <vector>

#include "headrace/column/column.hpp"
#include "headrace/io/parquet/fetch.hpp"
#include "headrace/io/parquet/kernels/assembly.hpp"
#include "headrace/io/parquet/shape.hpp"

namespace headrace::parquet {

class Assembly {
 public:
  // It makes `rows` rows, of the fetched ones that are `wanted`. `shape` and `leaves` outlive it.
  Assembly(const Shape& shape, std::span<const FetchedColumn> leaves, RowSet wanted, i64 rows)
      : shape_(shape), fetched_(leaves), wanted_(wanted), rows_(rows) {}

  [[nodiscard]] u64 measuring_reservation() const;
  // `values` has a row for each entry of each leaf.
  void measure(Workspace& workspace, std::vector<Column> values, FaultTarget fault);

  // These are for when the stream has finished, without a fault.
  [[nodiscard]] u64 heap_bytes() const { return *seen_heap_bytes_.as<u64>(); }
  [[nodiscard]] u64 writing_reservation() const;
  Column write(Workspace& workspace, const DataType& type);

 private:
  [[nodiscard]] i64 most_slots(const ShapeNode& node) const;
  [[nodiscard]] u64 reservation_of(const ShapeNode& node) const;
  void mark_leaf(Workspace& workspace, std::size_t number);
  // Returns where the node's arguments are.
  std::size_t measure_node(Workspace& workspace, const ShapeNode& node, const NodeArgs& parent,
                           u32 field);

  const Shape& shape_;
  std::span<const FetchedColumn> fetched_;
  RowSet wanted_;
  i64 rows_;
  FaultTarget fault_{};
  std::vector<Column> values_;
  std::vector<LeafView> leaves_;
  std::vector<NodeArgs> nodes_;  // Parents first.
  std::vector<Buffer> scratch_;
  Buffer validity_;
  Buffer seen_heap_bytes_;  // In pinned memory.
};

}  // namespace headrace::parquet
