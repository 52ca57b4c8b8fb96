// Queues the work that decompresses one container. Nothing in the container is trusted: sizes come
// from `expected`, which its header must match.
#pragma once

#include <cstddef>

#include "headrace/codec/container/format.hpp"
#include "headrace/codec/container/workplace.hpp"

namespace headrace::codec::container {

std::size_t read_scratch_bytes(const Device& device, const Header& expected);

// `bytes` is enough for the header and the index. `receipt` gets the status.
void read(Stream& stream, Workplace& workplace, const Header& expected, const u8* container,
          u64 bytes, u8* content, u64* receipt);

}  // namespace headrace::codec::container
