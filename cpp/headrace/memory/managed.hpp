// Managed memory, which the driver pages between the device and the host, so that there can be more
// of it than the device has. A kernel that touches an absent page waits for it, so prefetch first.
#pragma once

#include <cstddef>

#include "headrace/memory/adaptor.hpp"

namespace headrace {

// Each free waits for the whole device.
class ManagedMemoryResource final : public MemoryResource {
 public:
  // `prefer_device` advises the driver that the device is the memory's preferred location.
  explicit ManagedMemoryResource(Device* home = nullptr, bool prefer_device = false)
      : MemoryResource(MemoryKind::managed, home), prefer_device_(prefer_device) {}

 private:
  void* do_allocate(Stream& stream, std::size_t bytes) override;
  void do_deallocate(Stream& stream, void* pointer, std::size_t bytes) noexcept override;

  bool prefer_device_;
};

// Prefetches each allocation to the device, if it is managed memory.
class PrefetchResourceAdaptor final : public ResourceAdaptor {
 public:
  using ResourceAdaptor::ResourceAdaptor;

 private:
  void* do_allocate(Stream& stream, std::size_t bytes) override;
};

}  // namespace headrace
