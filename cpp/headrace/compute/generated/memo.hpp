// Runs a test of one string column once for each entry of its dictionary, rather than for each row.
// The memo has a zeroed byte for each entry, which the first rows to need it fill in. Rows that
// race write the same byte, so each multiprocessor may go by what its own cache holds.
#pragma once

#include "headrace/compute/generated/inputs.hpp"

namespace headrace::generated {

HR_DEVICE u32 recall(const u8* answer) {
#ifdef __CUDACC__
  u32 bits;
  asm volatile("ld.relaxed.cta.global.u8 %0, [%1];" : "=r"(bits) : "l"(answer));
  return bits;
#else
  return *answer;
#endif
}

HR_DEVICE void note(u8* answer, u32 bits) {
#ifdef __CUDACC__
  asm volatile("st.relaxed.cta.global.u8 [%0], %1;" ::"l"(answer), "r"(bits));
#else
  *answer = static_cast<u8>(bits);
#endif
}

// `memo` holds the bytes' address, or zero for a column that has none.
template <class Test>
HR_DEVICE row::Value<bool> remembered(const ColumnView& column, const Literal& memo, i64 index,
                                      Test test) {
  constexpr u32 holds = 1;
  constexpr u32 valid = 2;
  constexpr u32 known = 4;
  u8* answer = nullptr;
  u32 bits = 0;
  if (memo.low != 0 && column.is_valid(index)) {
    answer = reinterpret_cast<u8*>(memo.low) + column.code_of(column.stored_row(index));
    bits = recall(answer);
  }
  if (bits == 0) {
    const row::Value<bool> result = test();
    bits = known | (result.valid ? valid : 0) | (result.value ? holds : 0);
    if (answer != nullptr) note(answer, bits);
  }
  return {(bits & holds) != 0, (bits & valid) != 0};
}

}  // namespace headrace::generated
