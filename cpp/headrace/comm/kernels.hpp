// The device's part in checking and combining what other ranks send.
#pragma once

#include <cstddef>

#include "headrace/comm/reduction.hpp"
#include "headrace/device/device.hpp"
#include "headrace/memory/buffer.hpp"

namespace headrace::comm {

inline constexpr std::size_t vector_bytes = 16;

// These set `fault` if a byte is neither 0 nor 1, or a long string is not all within the heap.
// The buffers are aligned and padded to `vector_bytes`.
void check_flags(Stream& stream, const Buffer& flags, u32* fault);
void check_views(Stream& stream, const Buffer& views, u64 heap, u64 heap_bytes, u32* fault);

void reduce_into(Stream& stream, const Buffer& words, const Buffer& others, Reduction reduction);

}  // namespace headrace::comm
