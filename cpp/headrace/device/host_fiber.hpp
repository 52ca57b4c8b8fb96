// A stack that a thread can switch to and from.
#pragma once

#include <cstddef>

#ifndef __x86_64__
#include <ucontext.h>
#endif

namespace headrace {

class Fiber {
 public:
  Fiber() = default;  // Until `restart`, it stands for the stack of whoever switches from it.
  Fiber(const Fiber&) = delete;
  Fiber& operator=(const Fiber&) = delete;
  ~Fiber();

  // The next switch to this fiber calls `entry`, which must call `entered` and never return.
  void restart(void (*entry)());
  void switch_to(Fiber& next);
  static void entered();

 private:
  static void arrive(void* sanitizer_state);

  void* mapping_ = nullptr;
  const void* stack_bottom_ = nullptr;
  std::size_t stack_bytes_ = 0;
#ifdef __x86_64__
  void* stack_pointer_ = nullptr;
#else
  ucontext_t context_{};
#endif
};

}  // namespace headrace
