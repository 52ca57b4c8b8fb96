// A chunk as runs of device bytes, and the way to make it again from a copy of them.
#pragma once

#include <cstddef>
#include <functional>
#include <vector>

#include "headrace/compute/pack.hpp"

namespace headrace::spill {

// How to get a chunk back. It keeps no device memory alive.
struct Recipe {
  std::size_t bytes = 0;
  std::size_t scratch_reservation = 0;
  // Given `bytes` bytes that hold each part at its offset, queues the work that makes the chunk.
  std::function<Chunk(Workspace&, const Buffer&)> rebuild;

  // If there are slices, what is stored is each of them compressed, in turn.
  struct Slice {
    std::size_t offset;
    u32 bytes;
    u32 compressed_bytes;
  };
  std::vector<Slice> slices{};
  std::size_t compressed_bytes = 0;

  [[nodiscard]] std::size_t stored_bytes() const {
    return slices.empty() ? bytes : compressed_bytes;
  }
};

struct Image {
  struct Part {
    const u8* source;
    std::size_t offset;
    std::size_t bytes;
  };
  std::vector<Part> parts;
  Recipe recipe;
  Buffer owned{};  // Whatever the parts lie in, unless that is the original chunk.
};

Image image_of(const PackedChunk& packed);

// The chunk's buffers just as they are, with any rows and text that it does not use. Making this
// takes no device memory, so a chunk can always be evicted.
Image image_of(const Chunk& chunk);

// Whether the chunk may use only some of what its buffers hold.
bool gains_from_packing(const Chunk& chunk);

}  // namespace headrace::spill
