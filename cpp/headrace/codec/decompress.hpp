// Batched decompression on a device. It allocates nothing and never synchronises. No input makes
// it read or write out of bounds or run for ever, and a bad chunk fails alone.
//
//   codec::BatchShape shape;
//   for (const codec::Chunk& chunk : chunks) shape.add(chunk.input_bytes, chunk.output_bytes);
//   ... copy `chunks` to the device, and allocate decompress_scratch_bytes(format, shape) ...
//   codec::decompress(stream, format, shape, device_chunks, device_statuses, scratch);
#pragma once

#include <cstddef>

#include "headrace/codec/chunk.hpp"
#include "headrace/device/device.hpp"

namespace headrace::codec {

enum class Format : u8 {
  snappy,  // The raw format, without framing.
  zstd,    // RFC 8878, without dictionaries.
};

// What the host knows of a batch. The order in which chunks are added does not matter.
struct BatchShape {
  u64 chunks = 0;
  u64 input_bytes = 0;
  u64 output_bytes = 0;
  u32 largest_input = 0;
  u32 largest_output = 0;

  void add(u32 chunk_input_bytes, u32 chunk_output_bytes) {
    chunks += 1;
    input_bytes += chunk_input_bytes;
    output_bytes += chunk_output_bytes;
    largest_input = greater(largest_input, chunk_input_bytes);
    largest_output = greater(largest_output, chunk_output_bytes);
  }
};

// Enough for any content of chunks of this shape.
std::size_t decompress_scratch_bytes(Format format, const BatchShape& shape);

// Queues the work on `stream`. `chunks` and `statuses` are device arrays of `shape.chunks` entries,
// and every status gets written. `scratch` is device memory aligned to 256 bytes; it needs no
// initial value. The output of a chunk that fails is undefined.
void decompress(Stream& stream, Format format, const BatchShape& shape, const Chunk* chunks,
                Status* statuses, void* scratch);

// A lower-case phrase for an error message, such as "the compressed data ends early".
const char* describe(Status status);

}  // namespace headrace::codec
