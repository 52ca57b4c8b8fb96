// The two kernels of a generated projection. A thread handles one row at a time.
#pragma once

#include "headrace/compute/generated/inputs.hpp"
#include "headrace/compute/generated/marks.hpp"
#include "headrace/compute/generated/memo.hpp"
#include "headrace/compute/generated/tuning.hpp"
#include "headrace/device/kernel_entry.hpp"

namespace headrace::generated {

template <class Rows>
struct MarkKeptRows {
  struct Args {
    RowMarks marks;
    typename Rows::Inputs inputs;
  };
  using Shared = MarkShared;
  static constexpr u32 threads = mark_threads;
  static constexpr int min_blocks = tuning::resident_filter_blocks;

  static HR_DEVICE void run(const Args& args, Shared& shared) {
    mark_span(args.marks, shared, [&](u32 row) { return Rows::passes(args.inputs, row); });
  }
};

template <class Rows, class Writer>
struct ComputeColumns {
  struct Args {
    const u32* selection;  // Null for all rows.
    typename Rows::Inputs inputs;
    MutableColumnView outputs[Writer::count + 1];
  };

  static HR_DEVICE void run(const Args& args, i64 index) {
    typename Rows::Row row;
    Rows::compute(args.inputs, args.selection == nullptr ? index : args.selection[index], row);
    Writer::write(args.outputs, index, row);
  }
};

}  // namespace headrace::generated
