// Wakes a thread that is not the runtime's, and that waits on a file descriptor. So Python can
// serve a query without any of the runtime's threads ever taking its lock.
#pragma once

#include <sys/eventfd.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>

#include "headrace/device/error.hpp"

namespace headrace {

class Doorbell {
 public:
  Doorbell() : descriptor_(::eventfd(0, EFD_CLOEXEC)) {
    if (descriptor_ >= 0) return;
    fail(ErrorKind::io, "cannot make an eventfd: ", std::generic_category().message(errno));
  }
  Doorbell(const Doorbell&) = delete;
  Doorbell& operator=(const Doorbell&) = delete;
  ~Doorbell() { ::close(descriptor_); }

  // An eventfd. Reading it waits for a ring, and takes all rings so far.
  [[nodiscard]] int descriptor() const { return descriptor_; }
  void ring() const { ::eventfd_write(descriptor_, 1); }

 private:
  int descriptor_;
};

}  // namespace headrace
