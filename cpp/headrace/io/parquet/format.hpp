// Parquet's enumerations, with the names and numbers of its specification.
// A value read from a file may be none of those listed.
#pragma once

#include "headrace/device/portable.hpp"

namespace headrace::parquet {

// NOLINTBEGIN(performance-enum-size): a narrower type would alias unknown values to known ones.
enum class PhysicalType : i32 {
  boolean = 0,
  int32 = 1,
  int64 = 2,
  int96 = 3,
  float32 = 4,
  float64 = 5,
  byte_array = 6,
  fixed_len_byte_array = 7,
};

enum class Repetition : i32 { required = 0, optional = 1, repeated = 2 };

enum class Encoding : i32 {
  plain = 0,
  plain_dictionary = 2,
  rle = 3,
  bit_packed = 4,
  delta_binary_packed = 5,
  delta_length_byte_array = 6,
  delta_byte_array = 7,
  rle_dictionary = 8,
  byte_stream_split = 9,
};

enum class CompressionCodec : i32 {
  uncompressed = 0,
  snappy = 1,
  gzip = 2,
  lzo = 3,
  brotli = 4,
  lz4 = 5,
  zstd = 6,
  lz4_raw = 7,
};

enum class PageType : i32 { data_page = 0, index_page = 1, dictionary_page = 2, data_page_v2 = 3 };
// NOLINTEND(performance-enum-size)

}  // namespace headrace::parquet
