// The frame of our own formats: a tag, the decompressed size, a directory of piece sizes, and the
// pieces, each of which decodes alone. A piece as long as its content is stored.
#pragma once

#include "headrace/codec/common/bytes.hpp"

namespace headrace::codec::pieces {

inline constexpr u32 header_bytes = 5;
inline constexpr u32 entry_bytes = 2;

struct Frame {
  u8 tag;
  u32 piece_bytes;

  [[nodiscard]] HR_HOST_DEVICE constexpr u64 bound(u64 content_bytes) const {
    return header_bytes + entry_bytes * divide_up<u64>(content_bytes, piece_bytes) + content_bytes;
  }

  [[nodiscard]] HR_DEVICE u32 piece_count(u32 content_bytes) const {
    return divide_up(content_bytes, piece_bytes);
  }

  [[nodiscard]] HR_DEVICE u32 content_of(u32 piece, u32 content_bytes) const {
    return lesser(piece_bytes, content_bytes - piece * piece_bytes);
  }

  // After `ok` the whole directory lies inside the input.
  HR_DEVICE Status read_header(const Bytes& input, u32& content_bytes) const {
    if (input.size > max_chunk_bytes) return Status::too_large;
    if (input.size < header_bytes) return Status::truncated;
    if (input.data[0] != tag) return Status::corrupt;
    content_bytes = input.word_at(1);
    if (content_bytes > max_chunk_bytes) return Status::corrupt;
    const u32 least_bytes = header_bytes + (entry_bytes + 1) * piece_count(content_bytes);
    return input.size < least_bytes ? Status::truncated : Status::ok;
  }

  [[nodiscard]] HR_DEVICE Status check_for_decoding(const Chunk& chunk) const {
    if (is_too_large(chunk)) return Status::too_large;
    u32 content_bytes = 0;
    const Status status = read_header(input_of(chunk), content_bytes);
    if (status != Status::ok) return status;
    return content_bytes == chunk.output_bytes ? Status::ok : Status::wrong_size;
  }

  [[nodiscard]] HR_DEVICE Status check_for_encoding(const Chunk& chunk) const {
    if (chunk.input_bytes > max_chunk_bytes) return Status::too_large;
    return chunk.output_bytes < bound(chunk.input_bytes) ? Status::no_room : Status::ok;
  }

  HR_DEVICE void write_header(u8* output, u32 content_bytes) const {
    output[0] = tag;
    for (u32 i = 0; i < 4; ++i) output[1 + i] = static_cast<u8>(content_bytes >> (8 * i));
  }
};

// The pieces start where one more entry would.
HR_DEVICE u32 entry_position(u32 piece) { return header_bytes + entry_bytes * piece; }

HR_DEVICE u32 read_entry(const u8* frame, u32 piece) {
  const u8* entry = frame + entry_position(piece);
  return (entry[0] | u32{entry[1]} << 8) + 1;
}

HR_DEVICE void write_entry(u8* frame, u32 piece, u32 bytes) {
  u8* entry = frame + entry_position(piece);
  entry[0] = static_cast<u8>(bytes - 1);
  entry[1] = static_cast<u8>((bytes - 1) >> 8);
}

// A frame that no decoder would take is a failure.
HR_DEVICE void finish_encoding(Status status, u32 frame_bytes, u32& size, Status& outcome) {
  outcome = frame_bytes > max_chunk_bytes ? Status::too_large : status;
  size = outcome == Status::ok ? frame_bytes : 0;
}

}  // namespace headrace::codec::pieces
