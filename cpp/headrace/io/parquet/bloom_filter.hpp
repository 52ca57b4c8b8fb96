// Parquet's split-block Bloom filters. A filter is believed only if its header is of the one known
// kind, it lies inside the file, and it holds the least and the greatest value of its chunk.
#pragma once

#include <span>
#include <string_view>

#include "headrace/io/input_file.hpp"
#include "headrace/io/parquet/column_type.hpp"
#include "headrace/io/scan_request.hpp"

namespace headrace::parquet {

// XXH64 with seed 0.
u64 bloom_hash(std::string_view plain_value);

// Whether the chunks have filters that could disprove the condition.
bool has_bloom_filter_for(const PruningCondition& condition, std::span<const ColumnChunk> chunks);

// False if the filters of a row group prove that none of its rows meets the condition.
bool passes_bloom_filters(const PruningCondition& condition, const InputFile& file,
                          std::span<const ColumnType> types, std::span<const ColumnChunk> chunks);

}  // namespace headrace::parquet
