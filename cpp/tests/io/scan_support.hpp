// Runs a scan through the reader, and brings the rows of its first column to the host.
#pragma once

#include <optional>
#include <vector>

#include "headrace/compute/join_filter.hpp"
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

Rows rows_of(Workspace& workspace, const Column& column);

// A filter of values as `Rows` has them.
std::shared_ptr<const JoinFilter> filter_of(const DataType& type, const std::vector<Bytes>& keys);

struct ArrivingFilter {
  ScanFilters::Entry entry;
  std::size_t batches_before = 0;
};

struct ScanOptions {
  std::optional<RowSlice> slice{};
  PruningCondition condition{};
  QuerySettings settings{};
  std::size_t memory_limit = std::size_t{1} << 30;
  bool keeps_rows = true;
  Schema more_columns{};
  std::vector<ArrivingFilter> filters{};
};

struct ScanResult {
  Rows rows;
  i64 row_count = 0;
  std::size_t batches = 0;
  std::size_t batches_with_codes = 0;
  std::size_t batches_with_validity = 0;
  u64 bytes_read = 0;
  u64 row_groups_read = 0;
  u64 row_groups_pruned = 0;
  u64 rows_dropped = 0;
  std::size_t most_bytes_after_a_batch = 0;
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
