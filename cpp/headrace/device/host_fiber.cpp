#include "headrace/device/host_fiber.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <cstdint>

#include "headrace/device/address_sanitizer.hpp"
#include "headrace/device/error.hpp"

#ifdef __x86_64__
// swapcontext makes a system call, and a kernel switches fibers at every collective.
extern "C" void headrace_switch_stack(void** save_to, void* load);
asm(R"(
  .pushsection .text
  .hidden headrace_switch_stack
  .globl headrace_switch_stack
  .type headrace_switch_stack, @function
headrace_switch_stack:
  push %rbx; push %rbp; push %r12; push %r13; push %r14; push %r15
  mov %rsp, (%rdi)
  mov %rsi, %rsp
  pop %r15; pop %r14; pop %r13; pop %r12; pop %rbp; pop %rbx
  ret
  .size headrace_switch_stack, . - headrace_switch_stack
  .popsection
)");
#endif

namespace headrace {
namespace {

constexpr std::size_t guard_bytes = std::size_t{64} << 10;
constexpr std::size_t usable_bytes = std::size_t{256} << 10;

#ifdef __SANITIZE_ADDRESS__
thread_local Fiber* just_left = nullptr;
#endif

}  // namespace

Fiber::~Fiber() {
  if (mapping_ == nullptr) return;
  asan::allow(stack_bottom_, stack_bytes_);
  munmap(mapping_, guard_bytes + usable_bytes);
}

void Fiber::restart(void (*entry)()) {
  if (mapping_ == nullptr) {
    void* mapping = mmap(nullptr, guard_bytes + usable_bytes, PROT_READ | PROT_WRITE,
                         MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0);
    if (mapping == MAP_FAILED) fail(ErrorKind::out_of_memory, "no host memory for a fiber's stack");
    mprotect(mapping, guard_bytes, PROT_NONE);
    mapping_ = mapping;
  }
  char* bottom = static_cast<char*>(mapping_) + guard_bytes;
  stack_bottom_ = bottom;
  stack_bytes_ = usable_bytes;
#ifdef __x86_64__
  char* top = bottom + usable_bytes;
  if (stack_pointer_ != nullptr) {
    asan::allow(stack_pointer_, top - static_cast<char*>(stack_pointer_));
  }
  // Stacks start at different offsets in a page, or they would all fight for the same cache sets.
  const std::size_t stagger = reinterpret_cast<std::uintptr_t>(this) / sizeof(Fiber) % 64 * 64;
  // Six saved registers, the address to resume at, and a null return address for `entry`.
  void** frame = reinterpret_cast<void**>(top - stagger) - 8;
  std::fill_n(frame, 8, nullptr);
  frame[6] = reinterpret_cast<void*>(entry);
  stack_pointer_ = static_cast<void*>(frame);
#else
  asan::allow(bottom, usable_bytes);
  getcontext(&context_);
  context_.uc_stack.ss_sp = bottom;
  context_.uc_stack.ss_size = usable_bytes;
  makecontext(&context_, entry, 0);
#endif
}

void Fiber::switch_to(Fiber& next) {
  if (&next == this) return;
  void* sanitizer_state = nullptr;
#ifdef __SANITIZE_ADDRESS__
  just_left = this;
#endif
  asan::leave_stack(&sanitizer_state, next.stack_bottom_, next.stack_bytes_);
#ifdef __x86_64__
  headrace_switch_stack(&stack_pointer_, next.stack_pointer_);
#else
  swapcontext(&context_, &next.context_);
#endif
  arrive(sanitizer_state);
}

void Fiber::entered() { arrive(nullptr); }

// This is also how a thread's own fiber learns the bounds of its stack.
void Fiber::arrive([[maybe_unused]] void* sanitizer_state) {
#ifdef __SANITIZE_ADDRESS__
  asan::enter_stack(sanitizer_state, &just_left->stack_bottom_, &just_left->stack_bytes_);
#endif
}

}  // namespace headrace
