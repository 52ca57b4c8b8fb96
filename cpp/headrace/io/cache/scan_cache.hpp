// What an engine remembers of its files from one query to the next. Queries may share it.
#pragma once

#include <chrono>
#include <memory>
#include <optional>

#include "headrace/io/cache/column_cache.hpp"
#include "headrace/io/cache/footer_cache.hpp"

namespace headrace {

struct ScanCache {
  // The queries that use it must have this device and budget. Without a size, it takes the
  // larger part of the budget's limit.
  ScanCache(Device& device, const std::shared_ptr<Budget>& budget,
            std::optional<std::size_t> device_bytes,
            std::chrono::nanoseconds settling_time = cache_tuning::settling_time)
      : columns(device_bytes != std::size_t{0} ? ColumnCache::make(device, budget, device_bytes)
                                               : nullptr),
        settling_time(settling_time) {}

  std::shared_ptr<ColumnCache> columns;  // Null if it has no size.
  parquet::FooterCache footers;
  std::chrono::nanoseconds settling_time;  // A file that has changed within it is not cached.
};

}  // namespace headrace
