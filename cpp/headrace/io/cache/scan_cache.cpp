#include "headrace/io/cache/scan_cache.hpp"

#include "headrace/io/cache/card_watch.hpp"

namespace headrace {

ScanCache::ScanCache(Device& device, const MemoryResource& resource,
                     const std::shared_ptr<Budget>& budget, std::optional<std::size_t> device_bytes,
                     std::chrono::nanoseconds settling_time)
    : device_(device), settling_time_(settling_time) {
  if (device_bytes == std::size_t{0}) return;
  if (default_pool(device).get() == &resource) shared_pool_ = default_pool(device);
  const std::size_t automatic =
      cache_tuning::automatic_bytes(ColumnCache::limit_of(device, *budget));
  columns_ = ColumnCache::make(device, budget, device_bytes.value_or(automatic));
}

ScanCache::~ScanCache() {
  if (!columns_) return;
  const bool is_large = columns_->bytes() >= cache_tuning::least_released_bytes;
  columns_->yield(~std::size_t{0});
  if (!is_large || !shared_pool_) return;
  try {
    shared_pool_->release();
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the device's next user reports it.
  }
}

FileTime ScanCache::settled() const { return std::chrono::system_clock::now() - settling_time_; }

void ScanCache::start_watching() {
  if (shared_pool_)
    std::call_once(watching_, [this] { watch_card(device_, columns_, shared_pool_); });
}

}  // namespace headrace
