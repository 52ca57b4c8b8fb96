// Small plans and frames, made without Polars.
#pragma once

#include <string>
#include <vector>

#include "headrace/column/arrow_import.hpp"
#include "headrace/plan/plan.hpp"
#include "headrace/plan/query.hpp"

namespace headrace::test {

using Table = std::vector<std::vector<i64>>;  // Int64 columns.

// Borrows the table, and gives it in batches of `batch_rows`.
HostFrame frame_of(const Table& table, i64 batch_rows);

// Stands for a null in a result.
inline constexpr i64 null = -1'000'001;

// All of a result of 64-bit columns.
Table collect(Query& query);

// From columns (key, value, wanted): per key of the rows whose `wanted` is 1, the sum and the last
// of the values, sorted by key.
Plan totals_by_key();

}  // namespace headrace::test
