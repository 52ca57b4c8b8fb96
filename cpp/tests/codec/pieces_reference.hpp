// The frame of our own formats, read serially as docs/codecs/cascaded.md specifies it.
#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "tests/codec/harness.hpp"

namespace headrace::codec {

// Reads little-endian numbers of any number of bits. Past the end it reads zeros.
class BitCursor {
 public:
  explicit BitCursor(std::string_view bytes) : bytes_(bytes) {}

  u64 take(std::size_t bits) {
    u64 value = 0;
    for (std::size_t i = 0; i < bits; ++i, ++bit_) {
      if (bit_ / 8 < bytes_.size()) value |= u64((bytes_[bit_ / 8] >> bit_ % 8) & 1) << i;
    }
    return value;
  }

  // Skips the rest of a byte, and returns the bytes taken so far.
  std::size_t align() {
    bit_ = round_up<std::size_t>(bit_, 8);
    return bit_ / 8;
  }

 private:
  std::string_view bytes_;
  std::size_t bit_ = 0;
};

using PieceDecoder = std::optional<std::string> (*)(std::string_view piece, std::size_t content);

inline std::optional<std::string> decode_frame(const Input& input, u8 tag, std::size_t piece_bytes,
                                               PieceDecoder decode_piece) {
  const std::string_view frame = input.bytes;
  BitCursor directory(frame);
  if (directory.take(8) != tag || directory.take(32) != input.output_bytes) return std::nullopt;
  std::size_t at = 5 + 2 * divide_up(input.output_bytes, piece_bytes);
  std::string output;
  while (output.size() < input.output_bytes) {
    const std::size_t content = std::min(piece_bytes, input.output_bytes - output.size());
    const std::size_t size = directory.take(16) + 1;
    if (size > content || at + size > frame.size()) return std::nullopt;
    const std::string_view piece = frame.substr(at, size);
    const auto decoded = size == content ? std::string(piece) : decode_piece(piece, content);
    if (!decoded) return std::nullopt;
    output += *decoded;
    at += size;
  }
  return at == frame.size() ? std::optional(output) : std::nullopt;
}

// A frame of a single piece.
inline Input frame_of(u8 tag, const std::string& piece, std::size_t content_bytes) {
  return {little_endian(tag, 1) + little_endian(content_bytes, 4) +
              little_endian(piece.size() - 1, 2) + piece,
          content_bytes};
}

// Ignores spaces.
inline std::string from_hex(std::string digits) {
  std::erase(digits, ' ');
  std::string bytes;
  for (std::size_t i = 0; i < digits.size(); i += 2) {
    bytes += static_cast<char>(std::stoi(digits.substr(i, 2), nullptr, 16));
  }
  return bytes;
}

}  // namespace headrace::codec
