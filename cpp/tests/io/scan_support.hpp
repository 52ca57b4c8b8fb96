// Runs a scan of one column through the reader, and brings its rows to the host.
#pragma once

#include <optional>
#include <vector>

#include "headrace/flow/context.hpp"
#include "headrace/io/scan_request.hpp"
#include "tests/io/file_writer.hpp"

namespace headrace::test {

class TemporaryFile {
 public:
  explicit TemporaryFile(const Bytes& content);
  TemporaryFile(const TemporaryFile&) = delete;
  TemporaryFile& operator=(const TemporaryFile&) = delete;
  ~TemporaryFile();

  [[nodiscard]] const std::string& path() const { return path_; }

 private:
  std::string path_;
};

// A string's bytes, or the little-endian storage of anything else.
using Rows = std::vector<std::optional<Bytes>>;

struct ScanOptions {
  std::optional<RowSlice> slice{};
  PruningCondition condition{};
  QuerySettings settings{};
  std::size_t memory_limit = std::size_t{1} << 30;
  bool keeps_rows = true;
};

struct ScanResult {
  Rows rows;
  i64 row_count = 0;
  std::size_t batches = 0;
  std::size_t batches_with_codes = 0;
  std::size_t batches_with_validity = 0;
  u64 bytes_read = 0;
  u64 row_groups_pruned = 0;
  std::size_t peak_bytes = 0;
};

ScanResult scan(const std::string& path, const DataType& type, const ScanOptions& options = {});
ScanResult scan(const TestFile& file, const DataType& type, const ScanOptions& options = {});

// The Error that `work` throws.
template <class Work>
std::optional<Error> error_of(const Work& work) {
  try {
    work();
  } catch (const Error& error) {
    return error;
  }
  return std::nullopt;
}

}  // namespace headrace::test
