// Columns that count rows.
#pragma once

#include "headrace/column/column.hpp"

namespace headrace {

// A UInt64 column of `first`, `first + 1` and so on.
Column row_numbers(Workspace& workspace, u64 first, i64 rows);

}  // namespace headrace
