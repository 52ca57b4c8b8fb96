// The two kernels of a generated projection. A thread handles one row at a time.
#pragma once

#include "headrace/compute/generated/inputs.hpp"
#include "headrace/compute/generated/memo.hpp"
#include "headrace/compute/row_marks.hpp"
#include "headrace/device/kernel_entry.hpp"

namespace headrace::generated {

template <class Rows>
struct MarkKeptRows {
  struct Args {
    RowMarks marks;
    typename Rows::Inputs inputs;
  };

  static HR_DEVICE void run(const Args& args, i64 thread) {
    args.marks.mark(thread, [&](RowBatch batch) {
      HR_NO_UNROLL
      for (u32 i = 0; i < RowBatch::size; ++i) {
        if (batch.has(i)) batch.drop_if(i, !Rows::passes(args.inputs, batch.row(i)));
      }
      return batch.members;
    });
  }
};

template <class Rows, class Writer>
struct ComputeColumns {
  struct Args {
    typename Rows::Inputs inputs;
    MutableColumnView outputs[Writer::count + 1];
  };

  static HR_DEVICE void run(const Args& args, i64 index) {
    typename Rows::Row row;
    Rows::compute(args.inputs, index, row);
    Writer::write(args.outputs, index, row);
  }
};

}  // namespace headrace::generated
