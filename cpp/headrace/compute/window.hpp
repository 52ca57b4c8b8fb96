// What windows are composed of. Both read rows in order, and append columns to them.
#pragma once

#include <cstdint>
#include <vector>

#include "headrace/column/type.hpp"

namespace headrace {

// Reduces each row's argument with all before it that have the same keys. Nulls are skipped, so a
// result is null only until the first value. Rows with equal keys must be adjacent.
struct Running {
  enum class Function : std::uint8_t {
    sum,  // Of signed 64-bit or 128-bit integers, which wrap, or of Float64.
    product,
    min,  // Of those, or of strings. NaN wins only if there is no number.
    max,
    recurrence,  // Composes the steps of row/recurrence.hpp, which are stored as Int128.
    last,        // Of any type.
  };
  struct Result {
    Function function = Function::sum;
    int argument = 0;  // The result has its type.
  };

  std::vector<int> keys;
  std::vector<Result> columns;
};

// Copies columns from `offset` rows before, or from later rows if that is negative. Where there is
// no such row, the copies are null.
struct Shift {
  i64 offset = 0;
  std::vector<int> columns;
};

// The result's types. Throws unless the operation is well formed for an input of these types.
std::vector<DataType> checked_types(const Running& running, const std::vector<DataType>& input);
std::vector<DataType> checked_types(const Shift& shift, const std::vector<DataType>& input);

}  // namespace headrace
