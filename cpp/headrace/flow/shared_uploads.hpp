// While one lasts, this thread's staged uploads go through a stream that all threads share, and not
// through its own. A steady flow of copies is faster that way while other streams run kernels.
#pragma once

#include <cstddef>

#include "headrace/device/device.hpp"

namespace headrace {

class SharedUploads {
 public:
  SharedUploads();
  SharedUploads(const SharedUploads&) = delete;
  SharedUploads& operator=(const SharedUploads&) = delete;
  ~SharedUploads();

  // Null outside of one.
  static SharedUploads* current();

  Marker copy(Device& device, u8* device_target, const u8* pinned, std::size_t bytes);

  // Its owner must wait for this, since the thread's own stream knows nothing of the copies.
  [[nodiscard]] const Marker& last_copy() const { return last_copy_; }

 private:
  Marker last_copy_;
};

}  // namespace headrace
