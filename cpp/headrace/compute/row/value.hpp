// The values that row functions take and return. A generated kernel includes the headers in this
// folder whose functions it calls, so none may include a standard or CCCL header.
//
// A row function is `template <class Result, int... parameters, deduced...> Value<Result>
// name(...)`. It sees physical types only: bool, i8 to i128, u8 to u64, f32, f64 and Text. A
// Decimal is always an i128 and a Null a bool. Scales and units arrive as parameters.
#pragma once

#include "headrace/device/atomics.hpp"
#include "headrace/device/portable.hpp"

namespace headrace::row {

// The `value` of a null is unspecified, except that a null Text is safe to read.
template <class T>
struct Value {
  T value;
  bool valid;
};

// A String or Binary value. A result may be any part of an argument.
struct Text {
  const u8* bytes;
  u32 size;
};

// A list literal, in the order that the plan gives. It holds no nulls.
template <class T>
struct List {
  const T* values;
  u64 size;
};

// Lets a row function fail the query with its instruction's failure.
struct Fault {
  u32* word;
  u32 code;

  HR_DEVICE void raise() const { atomic_raise(word, code); }
};

}  // namespace headrace::row
