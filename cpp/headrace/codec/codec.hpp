// One format's batched operations on a device. They queue work on the stream, allocate nothing and
// never synchronise. No input makes one read or write out of bounds or run for ever, and a bad
// chunk fails alone.
//
// `chunks`, `sizes` and `statuses` are device arrays of `shape.chunks` entries, and every size and
// status gets written. The size of a chunk that fails is 0, and its output is undefined. A chunk
// with no input and no output may have null pointers. `scratch` is device memory aligned to 256
// bytes, and needs no initial value.
#pragma once

#include <cstddef>

#include "headrace/codec/batch.hpp"
#include "headrace/device/device.hpp"

namespace headrace::codec {

class Codec {
 public:
  virtual ~Codec() = default;

  // No input of this size compresses to more.
  [[nodiscard]] virtual u64 compress_bound(u64 input_bytes) const = 0;
  // Only the shape's count and inputs matter.
  [[nodiscard]] virtual std::size_t compress_scratch_bytes(const BatchShape& shape) const = 0;
  // A chunk's `output_bytes` is its room; with less than the bound it fails with `no_room`. The
  // same input and options always give the same bytes.
  virtual void compress(Stream& stream, const BatchShape& shape, const CompressOptions& options,
                        const Chunk* chunks, u32* sizes, Status* statuses, void* scratch) const = 0;

  // Finds what each input decompresses to, and ignores the outputs. Where a format states that size
  // it is believed, unless an input of this length cannot yield so much.
  virtual void measure(Stream& stream, u64 count, const Chunk* chunks, u32* sizes,
                       Status* statuses) const = 0;

  // Enough for any content. Only the shape's count and outputs matter.
  [[nodiscard]] virtual std::size_t decompress_scratch_bytes(const BatchShape& shape) const = 0;
  // A chunk's `output_bytes` is exact: one that decodes to any other size fails.
  virtual void decompress(Stream& stream, const BatchShape& shape, const Chunk* chunks,
                          Status* statuses, void* scratch) const = 0;
};

const Codec& codec_of(Format format);

// A lower-case phrase for an error message, such as "the compressed data ends early".
const char* describe(Status status);

}  // namespace headrace::codec
