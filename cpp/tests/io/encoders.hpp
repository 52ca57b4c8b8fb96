// Random columns, written in each encoding.
#pragma once

#include "tests/io/scan_support.hpp"

namespace headrace::test {

using parquet::Encoding;
using parquet::PhysicalType;

struct Kind {
  const char* name;
  PhysicalType physical;
  TypeId type;
  Encoding encoding;
};

inline constexpr Kind kinds[] = {
    {"PlainBoolean", PhysicalType::boolean, TypeId::boolean, Encoding::plain},
    {"RleBoolean", PhysicalType::boolean, TypeId::boolean, Encoding::rle},
    {"PlainInt32", PhysicalType::int32, TypeId::int32, Encoding::plain},
    {"PlainInt64", PhysicalType::int64, TypeId::int64, Encoding::plain},
    {"DictionaryInt64", PhysicalType::int64, TypeId::int64, Encoding::rle_dictionary},
    {"DeltaInt64", PhysicalType::int64, TypeId::int64, Encoding::delta_binary_packed},
    {"SplitInt32", PhysicalType::int32, TypeId::int32, Encoding::byte_stream_split},
    {"SplitFixed", PhysicalType::fixed_len_byte_array, TypeId::binary, Encoding::byte_stream_split},
    {"PlainString", PhysicalType::byte_array, TypeId::string, Encoding::plain},
    {"DictionaryString", PhysicalType::byte_array, TypeId::string, Encoding::rle_dictionary},
    {"DeltaLength", PhysicalType::byte_array, TypeId::string, Encoding::delta_length_byte_array},
    {"DeltaString", PhysicalType::byte_array, TypeId::string, Encoding::delta_byte_array},
    {"DeltaFixed", PhysicalType::fixed_len_byte_array, TypeId::binary, Encoding::delta_byte_array},
};

// Stretches of repeats and of noise, so that runs of both kinds alternate.
Rows random_rows(PhysicalType physical, std::size_t count, bool has_nulls, u64 seed);

// One row group of an optional column, whose pages alternate between the two versions.
TestFile file_of(const Kind& kind, const Rows& rows, std::size_t page_rows);

}  // namespace headrace::test
