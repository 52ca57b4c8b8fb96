// Tells AddressSanitizer about memory and stacks that we manage. Does nothing in other builds.
#pragma once

#include <cstddef>

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#endif

namespace headrace::asan {

#ifdef __SANITIZE_ADDRESS__

inline void forbid(const void* start, std::size_t bytes) {
  ASAN_POISON_MEMORY_REGION(start, bytes);
}
inline void allow(const void* start, std::size_t bytes) {
  ASAN_UNPOISON_MEMORY_REGION(start, bytes);
}
inline void leave_stack(void** saved, const void* next_bottom, std::size_t next_bytes) {
  __sanitizer_start_switch_fiber(saved, next_bottom, next_bytes);
}
inline void enter_stack(void* saved, const void** left_bottom, std::size_t* left_bytes) {
  __sanitizer_finish_switch_fiber(saved, left_bottom, left_bytes);
}

#else

inline void forbid(const void*, std::size_t) {}
inline void allow(const void*, std::size_t) {}
inline void leave_stack(void**, const void*, std::size_t) {}
inline void enter_stack(void*, const void**, std::size_t*) {}

#endif

}  // namespace headrace::asan
