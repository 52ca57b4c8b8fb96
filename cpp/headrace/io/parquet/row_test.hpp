// A scan's condition as a test of decoded rows. It takes no compilation, and passes every row that
// meets the condition. What it cannot test, or has no steps left for, counts as true.
#pragma once

#include <cstddef>
#include <set>
#include <string>
#include <vector>

#include "headrace/column/column.hpp"
#include "headrace/io/parquet/kernels/row_test.hpp"
#include "headrace/io/scan_request.hpp"

namespace headrace::parquet {

class RowTest {
 public:
  static constexpr std::size_t step_limit = 250;

  // Its literals on the device.
  struct Literals {
    Buffer values;
    Buffer text;
  };

  RowTest(const PruningCondition& condition, const Schema& schema, std::size_t most_steps);

  // Empty if it tests nothing.
  [[nodiscard]] std::set<std::size_t> columns() const;

  [[nodiscard]] u64 reservation() const;
  [[nodiscard]] Literals upload(Workspace& workspace) const;

  // Sets each row's byte to 1 if it passes, and to 0 if not.
  void mark(Stream& stream, const Literals& literals, const Chunk& chunk, u8* marks) const;

 private:
  struct Comparison {
    TestStep step;
    std::size_t column;
    std::string literal;  // As the column stores it.
    bool is_text;
  };

  // Returns the number of the condition's first step.
  u8 add(const PruningCondition& condition, const Schema& schema, u8 if_true, u8 if_false);
  u8 add_comparison(const PruningCondition& condition, const DataType& type, u8 if_true,
                    u8 if_false);

  std::size_t most_steps_;
  std::vector<Comparison> comparisons_;  // A step leads only to earlier ones.
  u8 first_step_;
};

}  // namespace headrace::parquet
