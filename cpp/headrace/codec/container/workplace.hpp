// What a manager keeps between calls: its scratch, and the streams that work beside the caller's.
#pragma once

#include <cstddef>
#include <memory>
#include <vector>

#include "headrace/device/device.hpp"

namespace headrace::codec::container {

class Workplace {
 public:
  explicit Workplace(Device& device) : device_(device) {}

  // Null goes back to memory of its own.
  void use_scratch(void* scratch, std::size_t bytes);
  void* scratch(std::size_t bytes);

  // Its user has the caller's stream wait for whatever it queues there.
  Stream& side_stream(Priority priority);

 private:
  struct Free {
    Device* device;
    void operator()(void* memory) const;
  };

  Device& device_;
  void* given_ = nullptr;
  std::size_t given_bytes_ = 0;
  // Freeing waits for the device, so outgrown memory stays. The last is the largest.
  std::vector<std::unique_ptr<void, Free>> owned_;
  std::size_t owned_bytes_ = 0;
  StreamLease urgent_;
  StreamLease background_;
};

}  // namespace headrace::codec::container
