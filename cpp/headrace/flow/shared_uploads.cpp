#include "headrace/flow/shared_uploads.hpp"

#include <mutex>

#include "headrace/device/per_device.hpp"

namespace headrace {
namespace {

thread_local SharedUploads* current_uploads = nullptr;

struct SharedStream {
  explicit SharedStream(Device& device) : stream(device.lease_stream()) {}

  std::mutex mutex;
  StreamLease stream;
};

}  // namespace

SharedUploads::SharedUploads() { current_uploads = this; }
SharedUploads::~SharedUploads() { current_uploads = nullptr; }

SharedUploads* SharedUploads::current() { return current_uploads; }

Marker SharedUploads::copy(Device& device, u8* device_target, const u8* pinned, std::size_t bytes) {
  SharedStream& shared = per_device<SharedStream>(device);
  const std::lock_guard lock(shared.mutex);
  shared.stream->copy(device_target, pinned, bytes, CopyKind::to_device);
  return last_copy_ = shared.stream->mark();
}

}  // namespace headrace
