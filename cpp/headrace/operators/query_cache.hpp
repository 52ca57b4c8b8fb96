// One query's use of the caches: its engine's, and one of its own for columns that it scans twice,
// which serves where the engine's does not.
#pragma once

#include <atomic>
#include <deque>
#include <memory>
#include <mutex>
#include <vector>

#include "headrace/flow/channel.hpp"
#include "headrace/io/input_file.hpp"
#include "headrace/io/scan_request.hpp"

namespace headrace {

class ColumnCache;
struct ScanCache;
namespace parquet {
struct Catalog;
}

// It must outlive the query's actors.
class QueryCache {
 public:
  // `engine` may be null. `scans` are all of the query's.
  QueryCache(Context& context, std::shared_ptr<ScanCache> engine,
             std::vector<const ParquetScanRequest*> scans);

  Task<std::shared_ptr<const parquet::Catalog>> find_catalog(const ParquetScanRequest& request);

  // Where a scan keeps its columns.
  struct Store {
    ColumnCache* cache = nullptr;  // Null if it keeps none.
    u64 turn = 0;
    FileTime settled{};
    std::vector<bool> is_kept{};  // For each column, whether it stays once the scan has sent it.
    std::shared_ptr<MemoryAccount> account{};  // Null for the query's own.

    [[nodiscard]] bool ends_with_query() const { return !account; }
  };
  [[nodiscard]] Store store_for(const ParquetScanRequest& request,
                                const parquet::Catalog& catalog) const;

  // An ordered channel that lasts as long as the query.
  Channel& make_channel(std::size_t capacity);

  // Frees what was kept for this query alone.
  void end();

  // What the engine's cache holds on the device.
  [[nodiscard]] std::size_t engine_bytes() const;

  std::atomic<u64> bytes_served = 0;  // That the scans which sent them did not have to read.

 private:
  [[nodiscard]] std::vector<bool> repeated_columns(const ParquetScanRequest& request) const;

  Context& context_;
  std::shared_ptr<ScanCache> engine_;
  std::vector<const ParquetScanRequest*> scans_;
  FileTime settled_{};
  u64 turn_ = 0;
  std::shared_ptr<ColumnCache> own_;

  std::mutex mutex_;
  std::deque<Channel> channels_;
};

}  // namespace headrace
