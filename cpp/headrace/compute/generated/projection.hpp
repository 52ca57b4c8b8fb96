// The two kernels of a generated projection. A thread handles one row.
#pragma once

#include "headrace/compute/generated/inputs.hpp"
#include "headrace/device/kernel_entry.hpp"

namespace headrace::generated {

template <class Rows>
struct MarkKeptRows {
  struct Args {
    u8* keep;
    typename Rows::Inputs inputs;
  };

  static HR_DEVICE void run(const Args& args, i64 index) {
    typename Rows::Row row;
    args.keep[index] = Rows::evaluate(args.inputs, index, row);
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
    Rows::evaluate(args.inputs, args.selection == nullptr ? index : args.selection[index], row);
    Writer::write(args.outputs, index, row);
  }
};

}  // namespace headrace::generated
