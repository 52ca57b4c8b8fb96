// Queues the work that makes one container.
#pragma once

#include <cstddef>

#include "headrace/codec/container/format.hpp"
#include "headrace/codec/container/workplace.hpp"

namespace headrace::codec::container {

std::size_t write_scratch_bytes(const Device& device, const Header& header);

// `receipt` gets the container's size.
void write(Stream& stream, Workplace& workplace, const Header& header, const u8* content,
           u8* container, u64* receipt);

}  // namespace headrace::codec::container
