#include "headrace/io/parquet/kernels/row_test.hpp"

namespace headrace::parquet {
namespace {

// A thread takes one row, and loads its value only if the row is at this step.
struct TestRows {
  using Args = TestRowsArgs;

  static HR_DEVICE void run(const Args& args, i64 row) {
    if (args.states[row] != args.step.number) return;
    u8 outcome = TestStep::null;
    if (args.column.column.is_valid(row)) {
      const int order = compare_values(args.column, row, args.literal, 0);
      outcome = order == 0 ? TestStep::equal : order < 0 ? TestStep::less : TestStep::greater;
    }
    const bool is_accepted = (args.step.accepted & outcome) != 0;
    args.states[row] = is_accepted ? args.step.if_accepted : args.step.otherwise;
  }
};

}  // namespace

HR_MAP_KERNEL(test_rows_kernel, TestRows);

}  // namespace headrace::parquet
