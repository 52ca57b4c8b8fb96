// What a plan asks of a file sink.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "headrace/device/portable.hpp"

namespace headrace {

// A plain column, or one of the plain types inside a nested one.
struct SinkLeaf {
  // The engine stores some of Polars' types as others.
  enum class Meaning : std::uint8_t { itself, categorical, enumeration, float16, uint128 };
  Meaning meaning = Meaning::itself;
  std::vector<std::string> categories{};  // Of an enumeration.
};

// Writes its input to files that whoever made the plan then puts in place. The result has a row for
// each file: its keys, and a UInt64 that is its name in a folder. No rows make no file.
struct FileSinkRequest {
  // For `text`, the one String column has each row's bytes.
  enum class Format : std::uint8_t { parquet, text, ipc };
  enum class Compression : std::uint8_t { none, snappy, gzip, zstd, lz4 };

  Format format = Format::parquet;
  Compression compression = Compression::none;
  std::string path{};
  std::string target{};  // What errors call it.
  bool is_folder = false;
  bool on_first_rank = false;  // Otherwise each rank writes its own rows.
  // With keys, the last columns are not written: the keys, and a Boolean that starts a new file.
  int key_count = 0;
  // Each of these is 0 if it is not asked for.
  i64 file_rows = 0;
  i64 file_bytes = 0;
  i64 group_rows = 0;
  i64 page_bytes = 0;
  // What Polars writes for no rows, which gives every file its header or its schema.
  std::string empty_file{};
  std::string writer{};
  std::vector<SinkLeaf> leaves{};  // Depth first.
  bool states_min = false;
  bool states_max = false;
  bool states_null_count = false;
  bool states_distinct_count = false;
};

}  // namespace headrace
