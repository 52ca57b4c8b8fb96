#include "headrace/memory/guards.hpp"

#include "headrace/device/error_types.hpp"

namespace headrace {

void* LimitingResourceAdaptor::do_allocate(Stream& stream, std::size_t bytes) {
  const std::size_t counted = round_up(bytes, allocation_alignment);
  std::size_t before = allocated_;
  do {
    if (counted < bytes || counted > limit_ - before) {
      fail(ErrorKind::out_of_memory, "allocating ", bytes, " bytes beside the ", before,
           " in use would pass the allocation_limit of ", limit_);
    }
  } while (!allocated_.compare_exchange_weak(before, before + counted));
  try {
    return upstream().allocate(stream, bytes);
  } catch (...) {
    allocated_ -= counted;
    throw;
  }
}

void LimitingResourceAdaptor::do_deallocate(Stream& stream, void* pointer,
                                            std::size_t bytes) noexcept {
  upstream().deallocate(stream, pointer, bytes);
  allocated_ -= round_up(bytes, allocation_alignment);
}

void* FailureCallbackResourceAdaptor::do_allocate(Stream& stream, std::size_t bytes) {
  for (int retries = 0;; ++retries) {
    try {
      return upstream().allocate(stream, bytes);
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::out_of_memory) throw;
      if (retries == most_retries) {
        const std::string message = join_text(error.what(), ", after ", retries,
                                              " retries that the failure callback asked for");
        if (dynamic_cast<const DeviceFull*>(&error) != nullptr) throw DeviceFull(message);
        throw Error(ErrorKind::out_of_memory, message);
      }
      if (!callback_(bytes)) throw;
    }
  }
}

}  // namespace headrace
