// Stands in for Polars, which tells a scan the names and types of a file's columns.
#pragma once

#include <span>

#include "headrace/column/type.hpp"
#include "headrace/io/parquet/footer.hpp"

namespace headrace::fuzz {

// The first few columns that Headrace reads, by a footer's bytes. Throws what parsing throws.
Schema readable_columns(std::span<const u8> footer_bytes, u64 data_end);

// Whether this is how bad input may fail, rather than a fault of ours.
bool blames_input(const Error& error);

}  // namespace headrace::fuzz
