// The messages and the footer of an Arrow IPC file. The schema is that of the empty file that
// Polars wrote for the same columns.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "headrace/io/write/format.hpp"

namespace headrace::writing {

// Everything in a file starts at a multiple of this.
inline constexpr u64 ipc_alignment = 64;

struct RecordBatch {
  i64 rows = 0;
  std::vector<u64> nodes{};    // A length and a count of nulls for each.
  std::vector<u64> buffers{};  // An offset in the body and a length for each.
  std::vector<u64> variadic_counts{};
  u64 body_bytes = 0;
};

std::string ipc_head(std::string_view empty_file);
std::string ipc_message(const RecordBatch& batch, FileSinkRequest::Compression compression);
std::string ipc_block(u64 offset, u64 message_bytes, u64 body_bytes);
std::string ipc_tail(std::string_view empty_file, const FileIndex& index);

}  // namespace headrace::writing
