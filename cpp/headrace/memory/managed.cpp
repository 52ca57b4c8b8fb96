#include "headrace/memory/managed.hpp"

#include "headrace/device/memory_driver.hpp"

namespace headrace {

void* ManagedMemoryResource::do_allocate(Stream& stream, std::size_t bytes) {
  MemoryDriver& driver = memory_driver(stream.device());
  void* pointer = driver.allocate_managed(bytes);
  try {
    if (prefer_device_) driver.prefer_device(pointer, bytes);
  } catch (...) {
    deallocate(stream, pointer, bytes);
    throw;
  }
  return pointer;
}

void ManagedMemoryResource::do_deallocate(Stream& stream, void* pointer,
                                          std::size_t /*bytes*/) noexcept {
  stream.device().deallocate(pointer);
}

void* PrefetchResourceAdaptor::do_allocate(Stream& stream, std::size_t bytes) {
  void* pointer = upstream().allocate(stream, bytes);
  try {
    if (kind() == MemoryKind::managed) {
      memory_driver(stream.device()).prefetch(stream, pointer, bytes);
    }
  } catch (...) {
    deallocate(stream, pointer, bytes);
    throw;
  }
  return pointer;
}

}  // namespace headrace
