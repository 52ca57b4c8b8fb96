// The host device's virtual, stream-ordered and managed memory.
#include <unistd.h>

#include <algorithm>

#include "headrace/device/error.hpp"
#include "headrace/device/host_memory.hpp"
#include "headrace/device/immortal.hpp"
#include "headrace/device/memory_driver.hpp"

namespace headrace {
namespace {

using Space = HostDeviceMemory::Space;

class HostRange final : public AddressRange {
 public:
  HostRange(std::size_t pages, std::size_t page_bytes)
      : start_(host_device_memory().reserve(pages * page_bytes)), page_bytes_(page_bytes) {}
  ~HostRange() override { host_device_memory().deallocate(start_); }

  [[nodiscard]] u8* start() const override { return start_; }

  void back(std::size_t page) override {
    host_device_memory().back(start_, page * page_bytes_, page_bytes_);
  }
  void unback(std::size_t page) noexcept override {
    host_device_memory().unback(start_, page * page_bytes_, page_bytes_);
  }
  void move(std::size_t from, std::size_t to) override {
    unback(from);
    back(to);
  }

 private:
  u8* start_;
  std::size_t page_bytes_;
};

class HostPool final : public DriverPool {
 public:
  void* allocate(Stream& stream, std::size_t bytes) override {
    return stream.device().allocate(bytes);
  }
  void deallocate(Stream& stream, void* pointer) noexcept override {
    stream.device().deallocate(pointer);
  }
};

class HostMemoryDriver final : public MemoryDriver {
 public:
  MemoryUsage usage() override {
    const std::size_t total = host_device().properties().total_bytes;
    const std::size_t used = host_device_memory().used_bytes();
    return {used, total - std::min(total, used)};
  }

  std::size_t smallest_page() override { return static_cast<std::size_t>(sysconf(_SC_PAGESIZE)); }

  std::unique_ptr<AddressRange> reserve_range(std::size_t pages, std::size_t page_bytes) override {
    return std::make_unique<HostRange>(pages, page_bytes);
  }

  std::unique_ptr<DriverPool> create_pool(std::size_t /*kept_bytes*/) override {
    return std::make_unique<HostPool>();
  }

  void* allocate_managed(std::size_t bytes) override {
    void* start = host_device_memory().allocate(Space::managed, bytes);
    host_paging().note({ManagedCall::Kind::allocate, start, bytes});
    return start;
  }

  void prefer_device(const void* start, std::size_t bytes) override {
    note_hint({ManagedCall::Kind::advise, start, bytes});
  }

  void prefetch(Stream& stream, const void* start, std::size_t bytes) override {
    note_hint({ManagedCall::Kind::prefetch, start, bytes});
    stream.submit([=](void*) { host_paging().prefetch(static_cast<const u8*>(start), bytes); });
  }

 private:
  static void note_hint(ManagedCall call) {
    if (!host_device_memory().holds(Space::managed, call.start, call.bytes)) {
      fail(ErrorKind::device, "the ", call.bytes, " bytes at ", call.start,
           " are not all managed memory");
    }
    host_paging().note(call);
  }
};

}  // namespace

MemoryDriver& host_memory_driver() {
  static const Immortal<HostMemoryDriver> driver;
  return *driver;
}

}  // namespace headrace
