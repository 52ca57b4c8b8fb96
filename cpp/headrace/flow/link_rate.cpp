#include "headrace/flow/link_rate.hpp"

#include <algorithm>
#include <chrono>

namespace headrace {

double measure_link_rate(Device& device) {
  constexpr std::size_t bytes = std::size_t{64} << 20;
  constexpr int rounds = 8;
  const StreamLease stream = device.lease_stream();
  const std::shared_ptr<void> source(device.allocate_pinned(bytes),
                                     [&device](void* memory) { device.deallocate_pinned(memory); });
  const std::shared_ptr<void> target(device.allocate(bytes),
                                     [&device](void* memory) { device.deallocate(memory); });
  double best = 0;
  for (int round = 0; round < rounds; ++round) {
    const auto start = std::chrono::steady_clock::now();
    stream->copy(target.get(), source.get(), bytes, CopyKind::to_device);
    stream->synchronize();
    const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
    best = std::max(best, bytes / elapsed.count());
  }
  return best;
}

}  // namespace headrace
