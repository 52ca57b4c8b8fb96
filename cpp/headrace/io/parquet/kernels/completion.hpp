// The kernels that cast decoded values to the scan's types, and number files and rows.
#pragma once

#include "headrace/io/parquet/kernels/assembly.hpp"

namespace headrace::parquet {

struct NumberFormat {
  // A half is the two bytes of a Float16, read as a big-endian number.
  enum class Kind : u8 { signed_integer, unsigned_integer, floating, half };
  Kind kind;
  u8 width;
};

struct CastArgs {
  NumberFormat from;
  NumberFormat to;
  // An integer is divided, rounding down, and then multiplied.
  i64 divisor;
  i64 multiplier;
  const void* input;
  void* output;
  const u8* levels;  // A row is null below `valid_level`. Null if none is.
  u8 valid_level;
  u32 file;
  FaultTarget fault;
};

// Rows of a batch that follow each other in one file.
struct RowRun {
  u32 first_row = 0;
  u32 file = 0;
  u64 position = 0;  // Among all the files' rows.

  HR_HOST_DEVICE bool operator<=(const RowRun& other) const { return first_row <= other.first_row; }
};

struct NumberArgs {
  const RowRun* runs;
  i64 run_count;
  RowSet wanted;
  u32* files;  // Either may be null.
  u64* positions;
};

extern const Kernel<CastArgs> cast_numbers_kernel;
extern const Kernel<NumberArgs> number_rows_kernel;

}  // namespace headrace::parquet
