#include "headrace/compute/window.hpp"

#include <utility>

#include "headrace/device/error.hpp"

namespace headrace {
namespace {

const DataType& window_input(const std::vector<DataType>& input, int column) {
  expect(column >= 0 && std::cmp_less(column, input.size()), "a window reads input columns");
  return input[column];
}

bool can_run_over(Running::Function function, Storage storage) {
  using enum Running::Function;
  if (function == last) return true;
  if (function == recurrence) return storage == Storage::int128;
  if (storage == Storage::view) return function == min || function == max;
  return storage == Storage::int64 || storage == Storage::int128 || storage == Storage::float64;
}

}  // namespace

std::vector<DataType> checked_types(const Running& running, const std::vector<DataType>& input) {
  for (const int key : running.keys) window_input(input, key);
  std::vector<DataType> types = input;
  for (const Running::Result& result : running.columns) {
    types.push_back(window_input(input, result.argument));
    expect(can_run_over(result.function, storage_of(types.back())),
           "a running function takes its argument's type");
  }
  return types;
}

std::vector<DataType> checked_types(const Shift& shift, const std::vector<DataType>& input) {
  constexpr i64 furthest = i64{1} << 62;
  expect(shift.offset >= -furthest && shift.offset <= furthest, "a shift's offset is in range");
  std::vector<DataType> types = input;
  for (const int column : shift.columns) types.push_back(window_input(input, column));
  return types;
}

}  // namespace headrace
