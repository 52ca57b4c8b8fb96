#include "headrace/memory/workspace.hpp"

#include <cstring>
#include <exception>
#include <utility>

#include "headrace/memory/idle_memory.hpp"
#include "headrace/memory/pool.hpp"

namespace headrace {
namespace {

// Kernels may load the whole aligned vector that holds a buffer's last byte.
constexpr std::size_t widest_load = 16;

class DeviceAllocation {
 public:
  // A failure leaves `source` as it was.
  DeviceAllocation(std::shared_ptr<MemoryAccount> account, Stream& stream, Reservation& source,
                   std::size_t reserved_bytes, std::size_t bytes)
      : account_(std::move(account)),
        stream_(stream),
        bytes_(bytes),
        data_(static_cast<u8*>(account_->resource->allocate(stream, bytes))) {
    reservation_ = source.split(reserved_bytes);
    const std::size_t total = account_->allocated_bytes += reservation_.bytes();
    std::size_t peak = account_->peak_bytes;
    while (peak < total && !account_->peak_bytes.compare_exchange_weak(peak, total)) {
    }
  }

  DeviceAllocation(const DeviceAllocation&) = delete;
  DeviceAllocation& operator=(const DeviceAllocation&) = delete;

  ~DeviceAllocation() {
    if (std::uncaught_exceptions() > 0) stream_.device().synchronize_quietly();
    account_->resource->deallocate(stream_, data_, bytes_);
    account_->allocated_bytes -= reservation_.bytes();
    account_->resource->cover_slack(reservation_);
  }

  [[nodiscard]] u8* data() const { return data_; }

 private:
  std::shared_ptr<MemoryAccount> account_;
  Stream& stream_;
  Reservation reservation_;
  std::size_t bytes_;
  u8* data_;
};

Buffer allocate_pinned(Stream& stream, std::size_t bytes) {
  PoolMemoryResource& pool = pinned_pool(stream.device());
  const auto release = [&pool, &stream, bytes](u8* data) { pool.deallocate(stream, data, bytes); };
  return {std::shared_ptr<u8>(static_cast<u8*>(pool.allocate_idle(bytes)), release), bytes};
}

}  // namespace

Workspace::Workspace(Device& device, std::shared_ptr<MemoryAccount> account, Priority priority)
    : stream_(device.lease_stream(priority)), account_(std::move(account)) {}

Workspace::~Workspace() {
  if (!stream_) return;
  try {
    stream_->synchronize();
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the next wait reports it.
  }
}

Buffer Workspace::allocate(std::size_t bytes) {
  if (bytes == 0) return {};
  Budget& budget = *account_->budget;
  if (bytes > budget.limit()) budget.fail_for_lack_of(bytes);
  const std::size_t needed = reserved_size(bytes);
  for (;;) {
    while (needed > reservation_.bytes()) {
      const std::size_t missing = needed - reservation_.bytes();
      if (std::optional<Reservation> rest = budget.try_reserve(missing)) {
        reservation_.merge(std::move(*rest));
      } else if (!budget.reclaim(missing)) {
        budget.fail_for_lack_of(missing);
      }
    }
    try {
      const auto allocation = std::make_shared<DeviceAllocation>(
          account_, *stream_, reservation_, needed, round_up(bytes, widest_load));
      return {std::shared_ptr<u8>(allocation, allocation->data()), bytes};
    } catch (const Error& error) {
      // The resource may run out first: it is fragmented, or another process has the memory.
      if (error.kind() != ErrorKind::out_of_memory) throw;
      if (!evict_idle_memory(device(), needed) && !budget.reclaim(needed)) throw;
    }
  }
}

Buffer Workspace::allocate_zeroed(std::size_t bytes) {
  Buffer buffer = allocate(bytes);
  stream_->fill(buffer.data(), 0, bytes);
  return buffer;
}

Buffer Workspace::upload_bytes(std::span<const std::byte> values) {
  if (values.empty()) return {};
  Buffer target = allocate(values.size());
  const Buffer pinned = allocate_pinned(*stream_, values.size());
  std::memcpy(pinned.data(), values.data(), values.size());
  stream_->copy(target.data(), pinned.data(), values.size(), CopyKind::to_device);
  return target;
}

Buffer Workspace::download(const Buffer& source) {
  if (source.empty()) return {};
  Buffer pinned = allocate_pinned(*stream_, source.size());
  stream_->copy(pinned.data(), source.data(), source.size(), CopyKind::to_host);
  return pinned;
}

}  // namespace headrace
