// Tests a condition on the dictionaries of row groups, which the device decodes without any other
// page. If all of a chunk's pages are indexes and no entry passes, no row does.
#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "headrace/io/parquet/fetch.hpp"

namespace headrace::parquet {

// All that a condition demands of one column, which includes an equality and no null test.
struct ColumnDemand {
  std::size_t column = 0;
  PruningCondition condition;  // Its column is numbered 0.
};

std::vector<ColumnDemand> column_demands(const PruningCondition& condition);

// Whether each group may have a row that meets the demand.
Task<std::vector<bool>> probe_dictionaries(Context& context, const ScanInputs& inputs,
                                           const ColumnDemand& demand,
                                           std::span<const GroupRows* const> groups);

}  // namespace headrace::parquet
