// Errors that callers of the engine tell apart from others of their kind.
#pragma once

#include "headrace/device/error.hpp"

namespace headrace {

// The device itself has no more memory, although no limit that was set has been reached.
class DeviceFull : public Error {
 public:
  explicit DeviceFull(const std::string& message) : Error(ErrorKind::out_of_memory, message) {}
};

template <class... Parts>
[[noreturn]] void fail_as_full(const Parts&... parts) {
  throw DeviceFull(join_text(parts...));
}

}  // namespace headrace
