#include <algorithm>
#include <map>
#include <utility>

#include "headrace/device/error_types.hpp"
#include "headrace/memory/pool_supply.hpp"
#include "headrace/memory/tuning.hpp"

namespace headrace {
namespace {

class SlabSupply final : public PoolSupply {
 public:
  SlabSupply(FreeBlocks& idle, Device& device, std::shared_ptr<MemoryResource> upstream)
      : idle_(idle), upstream_(std::move(upstream)), stream_(device.lease_stream()) {}

  ~SlabSupply() override {
    for (const auto& [start, bytes] : slabs_) upstream_->deallocate(*stream_, start, bytes);
  }

  [[nodiscard]] std::size_t size() const override { return size_; }
  [[nodiscard]] std::string limit_reached() const override { return limit_reached_; }

  bool grow(const Growth& growth, std::unique_lock<std::mutex>& lock) override {
    const std::size_t step =
        std::clamp(size_, pool_tuning::least_slab_bytes, pool_tuning::most_slab_bytes);
    if (growth.is_last_resort) shrink_to(0);
    if (growth.bytes > room_below(growth.largest_size)) return false;
    // As much as can be had, since many exact slabs could never coalesce.
    const std::size_t ample =
        std::max(growth.bytes, std::min(step, room_below(growth.wanted_size)));
    if (add_slab(ample, lock)) return true;
    return growth.is_last_resort && ample > growth.bytes && add_slab(growth.bytes, lock);
  }

  void shrink_to(std::size_t size) noexcept override {
    std::erase_if(slabs_, [this, size](const auto& slab) {
      const auto [start, bytes] = slab;
      if (size_ <= size || idle_.bytes_at(start) != bytes) return false;
      idle_.cut(start, {start, bytes});
      idle_.remove_barrier(start);
      upstream_->deallocate(*stream_, start, bytes);
      size_ -= bytes;
      return true;
    });
  }

 private:
  [[nodiscard]] std::size_t room_below(std::size_t size) const {
    return (size - std::min(size, size_)) / allocation_alignment * allocation_alignment;
  }

  // Upstream may call a user's function, which may in turn free to this pool.
  bool add_slab(std::size_t bytes, std::unique_lock<std::mutex>& lock) {
    lock.unlock();
    u8* start = nullptr;
    std::string limit;
    try {
      start = static_cast<u8*>(upstream_->allocate(*stream_, bytes));
      stream_->synchronize();
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::out_of_memory) throw;
      if (dynamic_cast<const DeviceFull*>(&error) == nullptr) limit = error.what();
    }
    lock.lock();
    limit_reached_ = std::move(limit);
    if (start == nullptr) return false;
    slabs_.emplace(start, bytes);
    size_ += bytes;
    idle_.add_barrier(start);  // CUDA does not let a copy span two allocations.
    idle_.add({start, bytes});
    return true;
  }

  FreeBlocks& idle_;
  std::shared_ptr<MemoryResource> upstream_;
  StreamLease stream_;
  std::size_t size_ = 0;
  std::string limit_reached_;
  std::map<u8*, std::size_t> slabs_;
};

}  // namespace

std::unique_ptr<PoolSupply> slab_supply(FreeBlocks& idle, Device& device,
                                        std::shared_ptr<MemoryResource> upstream) {
  return std::make_unique<SlabSupply>(idle, device, std::move(upstream));
}

}  // namespace headrace
