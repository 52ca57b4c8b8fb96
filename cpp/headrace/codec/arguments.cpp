#include "headrace/codec/arguments.hpp"

#include "headrace/codec/common/scratch_layout.hpp"

namespace headrace::codec {

bool is_format(i64 number) {
  return number >= static_cast<i64>(Format::lz4) && number <= static_cast<i64>(Format::ans);
}

bool is_element_size(u32 bytes) { return bytes <= 8 && (bytes & (bytes - 1)) == 0; }

void require_format(i64 number) {
  require(is_format(number), "there is no compression format ", number);
}

void require_element_size(u32 bytes) {
  require(is_element_size(bytes), "element_bytes is ", bytes, ", but must be 0, 1, 2, 4 or 8");
}

void require_scratch(const void* scratch, std::size_t bytes, std::size_t needed) {
  require(bytes >= needed, "the scratch has ", bytes, " bytes, but ", needed, " are needed");
  require(scratch != nullptr, "the scratch is null");
  require(reinterpret_cast<std::size_t>(scratch) % scratch_alignment == 0,
          "the scratch is not aligned to ", scratch_alignment, " bytes");
}

std::unique_ptr<Stream> borrow_stream(int device, void* native_stream) {
  return (device == -1 ? host_device() : cuda_device(device)).borrow_stream(native_stream);
}

}  // namespace headrace::codec
