#include "headrace/io/cache/pieces.hpp"

#include <algorithm>
#include <bit>

#include "headrace/io/cache/tuning.hpp"

namespace headrace {
namespace {

using parquet::ColumnChunk;
using parquet::GroupRows;

u128 column_bytes(const GroupRows& group, const ColumnChunk& chunk, const DataType& type,
                  bool is_encoded) {
  u128 width = width_of(type);
  u128 text = 0;
  if (holds_views(type)) {
    const auto rows = static_cast<u64>(group.group_rows);
    // Pages of so few bytes hold codes, and next to no text.
    const bool has_codes = chunk.claims_only_indexes && chunk.uncompressed_bytes <= 2 * rows;
    if (has_codes) width = is_encoded ? 1 : sizeof(u32);
    text = has_codes && is_encoded ? 0 : chunk.uncompressed_bytes;
  } else if (is_encoded && chunk.range && chunk.range->least <= chunk.range->greatest) {
    const u32 code = code_width_for(static_cast<u128>(chunk.range->greatest) -
                                    static_cast<u128>(chunk.range->least));
    if (code <= sizeof(u32)) width = std::min<u128>(width, code);
  }
  return (group.group_rows * (width + (chunk.claims_no_nulls ? 0 : 1))) + text;
}

u128 unencoded_bytes(const GroupRows& group, const Schema& schema) {
  u128 bytes = 0;
  for (std::size_t column = 0; column < schema.size(); ++column) {
    bytes += column_bytes(group, group.chunks[column], schema[column].type, false);
  }
  return bytes;
}

}  // namespace

std::vector<GroupSpan> cut_into_pieces(const parquet::Catalog& catalog, const Schema& schema,
                                       std::size_t limit, i64 most_rows, FileTime settled) {
  const std::size_t most_bytes = limit / cache_tuning::unencoded_divisor;
  std::vector<u128> bytes;
  u128 all_bytes = 1;
  u128 all_rows = 0;
  for (const GroupRows& group : catalog.groups) {
    all_bytes += bytes.emplace_back(unencoded_bytes(group, schema));
    all_rows += group.group_rows;
  }
  const u128 rows =
      std::min<u128>({static_cast<u128>(most_rows), limit / cache_tuning::limit_bytes_per_block_row,
                      most_bytes / (all_bytes / std::max<u128>(all_rows, 1) + 1)});
  const auto step = static_cast<i64>(std::bit_floor(std::max<u64>(static_cast<u64>(rows), 1)));

  std::vector<GroupSpan> pieces;
  u128 piece_bytes = 0;
  for (std::size_t i = 0; i < catalog.groups.size(); ++i) {
    const GroupRows& group = catalog.groups[i];
    if (group.end - group.begin != group.group_rows || bytes[i] > most_bytes ||
        group.group_rows > max_chunk_rows - step ||
        !catalog.versions[group.file].is_before(settled)) {
      continue;
    }
    if (pieces.empty() || pieces.back().end != i || piece_bytes + bytes[i] > 2 * most_bytes ||
        catalog.groups[i - 1].position / step != group.position / step) {
      pieces.push_back({&catalog, i, i});
      piece_bytes = 0;
    }
    ++pieces.back().end;
    piece_bytes += bytes[i];
  }
  return pieces;
}

std::size_t estimate_encoded_bytes(GroupSpan span, const Schema& schema, std::size_t column) {
  u128 bytes = 0;
  for (const GroupRows& group : span.groups()) {
    bytes += column_bytes(group, group.chunks[column], schema[column].type, true);
  }
  return static_cast<std::size_t>(bytes);
}

}  // namespace headrace
