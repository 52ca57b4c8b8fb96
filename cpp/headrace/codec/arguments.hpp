// Checks on what a user passes to the C API and the managers.
#pragma once

#include <cstddef>
#include <memory>

#include "headrace/codec/batch.hpp"
#include "headrace/device/device.hpp"
#include "headrace/device/error.hpp"

namespace headrace::codec {

template <class... Parts>
void require(bool holds, const Parts&... problem) {
  if (!holds) fail(ErrorKind::invalid_operation, problem...);
}

bool is_format(i64 number);
bool is_element_size(u32 bytes);

void require_format(i64 number);
void require_element_size(u32 bytes);
void require_scratch(const void* scratch, std::size_t bytes, std::size_t needed);

// `device` is a GPU's ordinal, or -1 for the host device.
std::unique_ptr<Stream> borrow_stream(int device, void* native_stream);

}  // namespace headrace::codec
