#include "headrace/io/cache/card_watch.hpp"

#include <pthread.h>

#include <system_error>
#include <thread>
#include <utility>

#include "headrace/device/memory_driver.hpp"
#include "headrace/io/cache/tuning.hpp"

namespace headrace {
namespace {

void share_card(Device& device, ColumnCache& cache, PoolMemoryResource& pool) {
  const std::size_t total = device.properties().total_bytes;
  const auto free_bytes = [&] { return memory_driver(device).usage().free_bytes; };
  const std::size_t found = free_bytes();
  if (found >= total / cache_tuning::roomy_card_divisor) cache.set_may_grow(true);
  if (found >= total / cache_tuning::full_card_divisor || cache.bytes() == 0) return;

  pool.release();
  const std::size_t wanted = total / cache_tuning::relieved_card_divisor;
  const std::size_t lack = wanted - std::min(wanted, free_bytes());
  if (lack == 0) return;
  const Runtime::Activity activity(Runtime::of(device));
  cache.set_may_grow(false);
  cache.yield(lack);
  pool.release();
}

}  // namespace

void watch_card(Device& device, std::weak_ptr<ColumnCache> cache,
                std::shared_ptr<PoolMemoryResource> pool) {
  const auto watch = [&device, cache = std::move(cache), pool = std::move(pool)] {
    pthread_setname_np(pthread_self(), "headrace-cache");
    try {
      for (;;) {
        std::this_thread::sleep_for(cache_tuning::card_watch_interval);
        const std::shared_ptr<ColumnCache> alive = cache.lock();
        if (!alive) return;
        share_card(device, *alive, *pool);
      }
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the device's next user reports it.
    }
  };
  try {
    std::thread(watch).detach();
  } catch (const std::system_error&) {  // NOLINT(bugprone-empty-catch): the cache works without it.
  }
}

}  // namespace headrace
