// What messages carry.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <utility>

#include "headrace/memory/buffer.hpp"

namespace headrace::comm {

using Bytes = std::string;

enum class Place : std::uint8_t { host, device };

// Of any size. No stream may still be working on it.
struct Payload {
  Buffer buffer{};
  Place place = Place::device;

  static Payload of(const std::shared_ptr<Bytes>& bytes) {
    auto* data = reinterpret_cast<u8*>(bytes->data());
    return {{std::shared_ptr<u8>(bytes, data), bytes->size()}, Place::host};
  }
};

}  // namespace headrace::comm
