// One comparison of a condition that is tested a step at a time. Each row has a byte: 0 once it has
// failed, 1 once it has passed, and until then the number of the step that it takes next.
#pragma once

#include "headrace/compute/row_comparison.hpp"
#include "headrace/device/kernel.hpp"

namespace headrace::parquet {

struct TestStep {
  // How a row's value compares with the literal.
  static constexpr u8 less = 1;
  static constexpr u8 equal = 2;
  static constexpr u8 greater = 4;
  static constexpr u8 null = 8;

  u8 number;
  u8 accepted;  // A set of the above.
  u8 if_accepted;
  u8 otherwise;
};

struct TestRowsArgs {
  TestStep step;
  KeyColumn column;
  KeyColumn literal;  // One row.
  u8* states;
};

extern const Kernel<TestRowsArgs> test_rows_kernel;

}  // namespace headrace::parquet
