// What comes before a CSV file's rows, and where its columns are.
#pragma once

#include <string>
#include <vector>

#include "headrace/io/text/byte_stream.hpp"

namespace headrace::text {

struct Heading {
  std::vector<std::string> names;  // None if the file is empty.
  u64 lines = 0;
  // Polars may look further for the widest row of a file without a header.
  bool may_be_wider = false;
};

// Leaves the stream at the first row.
Heading read_heading(ByteStream& stream, const CsvOptions& csv);

inline constexpr u32 no_field = ~0U;

struct FieldMap {
  std::vector<u32> places{};  // Of each wanted column among a line's fields.
  // Polars does not look for extra fields unless it reads all the others.
  bool allows_more = true;
};

// Polars has the last word on a file whose columns are not those expected.
FieldMap find_fields(const std::string& path, const Heading& heading,
                     const std::vector<std::string>& expected, const TextScanRequest& request);

}  // namespace headrace::text
