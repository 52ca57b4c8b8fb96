// The CRC-32 of gzip and the Adler-32 of zlib, computed by a block. Threads take the aligned words
// of the data in turn, and as both sums are linear, each adds its part as if the rest were zero.
#pragma once

#include "headrace/codec/deflate/format.hpp"
#include "headrace/codec/deflate/tuning.hpp"
#include "headrace/codec/deflate/warp_steps.hpp"

namespace headrace::codec::deflate {

inline constexpr u32 checksum_threads = tuning::decoder_threads;

// CRC states are polynomials over GF(2) whose highest bit is the constant term.
HR_HOST_DEVICE constexpr u32 crc_times_x(u32 state, u32 power) {
  for (u32 i = 0; i < power; ++i) state = state >> 1 ^ ((state & 1) != 0 ? 0xedb88320U : 0);
  return state;
}

HR_HOST_DEVICE constexpr u32 crc_multiply(u32 a, u32 b) {
  u32 product = 0;
  for (; a != 0; a <<= 1, b = crc_times_x(b, 1)) product ^= a >> 31 != 0 ? b : 0;
  return product;
}

HR_DEVICE u32 crc_append(u32 state, const u8* data, u32 size) {
  for (u32 i = 0; i < size; ++i) state = crc_times_x(state ^ data[i], 8);
  return state;
}

struct CrcTables {
  // What moves a thread's word to the end of its row.
  u32 to_row_end[checksum_threads];
  // For each byte of a state, that byte moved on by a row.
  u32 by_row[4 * 256];
};

constexpr CrcTables make_crc_tables() {
  CrcTables tables{};
  u32 power = 0x80000000U;
  for (u32 thread = checksum_threads; thread-- > 0;) {
    power = crc_times_x(power, 32);
    tables.to_row_end[thread] = power;
  }
  for (u32 bit = 0; bit < 32; ++bit) {
    const u32 moved = crc_multiply(1U << bit, power);
    const u32 known = 1U << bit % 8;
    u32* table = tables.by_row + bit / 8 * 256;
    for (u32 byte = 0; byte < known; ++byte) table[known + byte] = table[byte] ^ moved;
  }
  return tables;
}

HR_DEVICE_TABLE CrcTables crc_tables = make_crc_tables();

// Lives in shared memory, and is free again on return. Every thread gets the result.
class Checksummer {
 public:
  HR_DEVICE u32 of(Framing framing, const Bytes& bytes) {
    const u32 head = lesser(bytes.size, (4 - misalignment(bytes.data, 4)) % 4);
    const u32 words = (bytes.size - head) / 4;
    return framing == Framing::gzip ? crc32(bytes, head, words) : adler32(bytes, head, words);
  }

 private:
  static constexpr u32 threads = checksum_threads;
  static constexpr u32 adler_modulus = 65521;

  HR_DEVICE u32 crc32(const Bytes& bytes, u32 head, u32 words) {
    if (words == 0) return ~crc_append(~0U, bytes.data, bytes.size);
    for (u32 i = thread_index(); i < 4 * 256; i += threads) by_row_[i] = crc_tables.by_row[i];
    sync_block();
    // Rows are counted from the end, so the first may be short.
    const u32* body = reinterpret_cast<const u32*>(bytes.data + head);
    u32 at = (thread_index() + words) % threads;
    u32 state = at < words ? body[at] : 0;
    if (at == 0) state ^= crc_append(~0U, bytes.data, head);
    for (at += threads; at < words; at += threads) {
      state = by_row_[state & 0xff] ^ by_row_[256 + (state >> 8 & 0xff)] ^
              by_row_[512 + (state >> 16 & 0xff)] ^ by_row_[768 + (state >> 24)] ^ body[at];
    }
    state = warp_xor(crc_multiply(state, crc_tables.to_row_end[thread_index()]));
    if (lane_index() == 0) partial_[warp_index()] = state;
    sync_block();
    state = 0;
    for (const u32 part : partial_) state ^= part;
    sync_block();
    const u32 tail = head + 4 * words;
    return ~crc_append(state, bytes.data + tail, bytes.size - tail);
  }

  // The second sum counts each byte once for every byte from it to the end.
  HR_DEVICE u32 adler32(const Bytes& bytes, u32 head, u32 words) {
    u64 plain = 0;
    u64 weighted = 0;
    if (thread_index() < bytes.size - 4 * words) {
      const u32 at = thread_index() + (thread_index() < head ? 0 : 4 * words);
      plain = bytes.data[at];
      weighted = plain * (bytes.size - at);
    }
    for (u32 at = thread_index(); at < words; at += threads) {
      const u32 word = reinterpret_cast<const u32*>(bytes.data + head)[at];
      const u32 even = word & 0x00ff00ffU;
      const u32 odd = word >> 8 & 0x00ff00ffU;
      const u32 sum = (even + odd) * 0x00010001U >> 16;
      plain += sum;
      weighted += u64{bytes.size - head - 4 * at - 4} * sum +
                  ((even * 0x00040002U + odd * 0x00030001U) >> 16);
    }
    const u32 low = block_exclusive_sum(static_cast<u32>(plain % adler_modulus), partial_).total;
    const u32 high =
        block_exclusive_sum(static_cast<u32>(weighted % adler_modulus), partial_).total;
    return (high + bytes.size) % adler_modulus << 16 | (low + 1) % adler_modulus;
  }

  u32 by_row_[4 * 256];
  u32 partial_[threads / warp_lanes];
};

}  // namespace headrace::codec::deflate
