// Decodes a nested column that has reached the host as Binary into Arrow's lists and structs.
#pragma once

#include <memory>
#include <vector>

#include "headrace/column/arrow_abi.hpp"

namespace headrace {

// Call `count` for each block, then `allocate`, then `write` for each block, and then `take`.
// Different blocks may be worked on at once.
class NestedExport {
 public:
  // The type must outlive this. Long strings stay where they are, in the heap of `encoded`.
  NestedExport(const DataType& type, ArrowOwner<ArrowArray> encoded);
  ~NestedExport();

  [[nodiscard]] std::size_t blocks() const { return block_rows_.size() - 1; }
  void count(std::size_t block);
  void allocate();
  void write(std::size_t block);
  ArrowOwner<ArrowArray> take();

 private:
  class Node;

  template <bool Writes>
  void visit(std::size_t block);

  std::shared_ptr<ArrowOwner<ArrowArray>> encoded_;
  std::size_t nodes_ = 0;
  std::unique_ptr<Node> root_;
  std::vector<i64> block_rows_;
  // For each block and each array of the result: first its number of rows, and then its first row.
  std::vector<std::vector<i64>> rows_;
};

}  // namespace headrace
