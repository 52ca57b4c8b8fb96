// Cuts a scan's row groups into the pieces that are encoded together. The cuts lie at multiples of
// a power of two in the files' rows, so the blocks that different scans make line up.
#pragma once

#include <cstddef>
#include <vector>

#include "headrace/io/cache/block_index.hpp"

namespace headrace {

// Leaves out groups that are wanted in part, are too large for the limit, or whose file has changed
// since `settled`.
std::vector<GroupSpan> cut_into_pieces(const parquet::Catalog& catalog, const Schema& schema,
                                       std::size_t limit, i64 most_rows, FileTime settled);

// From the footers, which may lie.
std::size_t estimate_encoded_bytes(GroupSpan span, const Schema& schema, std::size_t column);

}  // namespace headrace
