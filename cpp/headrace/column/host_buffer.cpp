#include "headrace/column/host_buffer.hpp"

#include <sys/mman.h>

#include <cstdlib>

namespace headrace {

Buffer allocate_host(std::size_t bytes) {
  constexpr std::size_t huge_page = std::size_t{2} << 20;
  // Touching fresh memory costs more than filling it, and huge pages take far fewer faults.
  const std::size_t alignment = bytes >= huge_page ? huge_page : 64;
  const std::size_t padded = round_up(greater<std::size_t>(bytes, 1), alignment);
  void* memory = std::aligned_alloc(alignment, padded);
  if (memory == nullptr) {
    fail(ErrorKind::out_of_memory, "could not allocate ", bytes, " bytes of host memory");
  }
  if (alignment == huge_page) madvise(memory, padded, MADV_HUGEPAGE);
  return {std::shared_ptr<u8>(static_cast<u8*>(memory), [](u8* data) { std::free(data); }), bytes};
}

}  // namespace headrace
