// The ways in which a Parquet file is refused. Parsers give the reason, and their callers add
// the file and the column.
#pragma once

#include <string>
#include <string_view>

#include "headrace/device/error.hpp"

namespace headrace::parquet {

template <class... Parts>
[[noreturn]] void damaged(const Parts&... reason) {
  fail(ErrorKind::corrupt_data, reason...);
}

template <class... Parts>
[[noreturn]] void unsupported(const Parts&... reason) {
  fail(ErrorKind::unsupported, reason...);
}

inline bool is_refusal(const Error& error) {
  return error.kind() == ErrorKind::corrupt_data || error.kind() == ErrorKind::unsupported ||
         error.kind() == ErrorKind::schema;
}

template <class Work>
auto naming_file(const std::string& path, const Work& work) {
  try {
    return work();
  } catch (const Error& error) {
    if (!is_refusal(error)) throw;
    const bool is_damage = error.kind() == ErrorKind::corrupt_data;
    fail(error.kind(), is_damage ? "damaged Parquet file " : "Parquet file ", path, ": ",
         error.what());
  }
}

template <class Work>
auto naming_column(std::string_view name, const Work& work) {
  try {
    return work();
  } catch (const Error& error) {
    if (!is_refusal(error)) throw;
    fail(error.kind(), "column '", name, "': ", error.what());
  }
}

}  // namespace headrace::parquet
