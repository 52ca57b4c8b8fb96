// A file's footer, reduced to the columns that are wanted. The chunks of other columns are skipped
// unparsed. Every chunk that is returned lies inside the file.
#pragma once

#include <array>
#include <cstddef>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "headrace/io/input_file.hpp"
#include "headrace/io/parquet/errors.hpp"
#include "headrace/io/parquet/format.hpp"
#include "headrace/io/parquet/schema.hpp"

namespace headrace::parquet {

inline constexpr i64 max_file_rows = i64{1} << 40;
inline constexpr u64 max_footer_bytes = u64{512} << 20;

struct Statistics {
  std::optional<std::string_view> min_value{};
  std::optional<std::string_view> max_value{};
  // Deprecated, and always in signed order.
  std::optional<std::string_view> min{};
  std::optional<std::string_view> max{};
  std::optional<i64> null_count{};
  std::optional<i64> nan_count{};
};

// Both ends belong to it, so it is empty if `least` is the greater.
struct ValueRange {
  i128 least = 0;
  i128 greatest = 0;
};

// Where a chunk's optional indexes are said to be, or 0. They need not lie inside the file.
struct ChunkIndexes {
  u64 column_index = 0;
  u64 column_index_bytes = 0;
  u64 bloom_filter = 0;
  std::array<u64, 2> hashes_of_bounds{};  // Which that filter must hold. The catalog sets them.
};

struct ColumnChunk {
  u64 offset = 0;
  u64 compressed_bytes = 0;
  u64 uncompressed_bytes = 0;
  CompressionCodec codec = CompressionCodec::uncompressed;
  u32 encodings = 0;  // A bit for each Encoding.
  bool claims_no_nulls = false;
  u32 bytes_per_string = 0;           // An estimate of the mean size of its BYTE_ARRAY values.
  bool claims_only_indexes = false;   // No data page has another encoding than the dictionary.
  std::optional<ValueRange> range{};  // Of its values that are not null. The catalog sets it.
  ChunkIndexes indexes{};
  u64 dictionary_bytes = 0;  // An estimate, of at most `compressed_bytes`.
  i64 values = 0;            // With the nulls.
  // Those that are read of a nested column. The catalog sets them, and makes this their summary.
  std::shared_ptr<const std::vector<ColumnChunk>> leaves{};

  [[nodiscard]] bool uses(Encoding encoding) const {
    return (encodings >> static_cast<u32>(encoding) & 1U) != 0;
  }
};

// Both vectors follow the wanted columns, and go on with all the leaves of those that are nested.
struct RowGroup {
  i64 rows = 0;
  std::vector<ColumnChunk> chunks;
  std::vector<Statistics> statistics;
};

enum class ColumnOrder : u8 { absent, type_defined, ieee_754_total, unknown };

struct Footer {
  std::vector<u8> bytes;  // What the views point into, so a footer is moved and never copied.
  FileSchema schema;
  std::vector<std::size_t> wanted;             // Positions in `schema.columns`, or past them.
  std::vector<std::size_t> first_leaf_chunks;  // For each of those, in a row group.
  std::vector<ColumnOrder> orders;             // Of the wanted columns.
  std::vector<RowGroup> row_groups;
  i64 rows = 0;
  std::optional<std::string_view> arrow_schema;
  std::string_view created_by;

  [[nodiscard]] bool has(std::size_t wanted_column) const {
    return wanted[wanted_column] < schema.columns.size();
  }
  [[nodiscard]] const SchemaColumn& column(std::size_t wanted_column) const {
    return schema.columns[wanted[wanted_column]];
  }
};

// `data_end` is where the footer starts in its file.
Footer parse_footer(std::vector<u8> bytes, u64 data_end, std::span<const std::string> wanted);
Footer read_footer(const InputFile& file, std::span<const std::string> wanted);

}  // namespace headrace::parquet
