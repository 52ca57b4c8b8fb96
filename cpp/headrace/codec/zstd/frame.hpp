// The headers of frames, blocks and their sections (RFC 8878, section 3.1). Every range that a
// successful read returns lies inside the input.
#pragma once

#include "headrace/codec/common/bytes.hpp"
#include "headrace/codec/zstd/kernels.hpp"
#include "headrace/codec/zstd/sequence_codes.hpp"

namespace headrace::codec::zstd {

inline constexpr u32 magic_number = 0xfd2fb528;
inline constexpr u32 skippable_magic_number = 0x184d2a50;  // Its low four bits are free.
inline constexpr u32 block_maximum_size = 128 * 1024;
inline constexpr u32 block_header_bytes = 3;
inline constexpr u32 checksum_bytes = 4;
inline constexpr u64 unknown_content_size = ~u64{0};

enum class BlockType : u8 { raw, rle, compressed, reserved, end_of_input };
enum class LiteralsType : u8 { raw, rle, compressed, treeless };

struct LiteralsSection {
  LiteralsType type;
  bool four_streams;
  u32 count;
  u32 begin;
  u32 end;

  [[nodiscard]] HR_DEVICE bool is_huffman() const { return type >= LiteralsType::compressed; }
};

// A raw or RLE block reads as a block of such literals with no sequences.
struct Block {
  BlockType type;
  bool starts_frame;
  bool ends_frame;
  u64 frame_content_size;  // Set if it starts a frame.
  LiteralsSection literals;
  u32 sequences;
  u32 sequence_modes_at;  // Set if it has sequences.
  u32 end;

  [[nodiscard]] HR_DEVICE bool is_entropy_coded() const {
    return literals.is_huffman() || sequences > 0;
  }

  // All literals but raw ones are set out at the end of the output before they are used.
  [[nodiscard]] HR_DEVICE u32 staged_literals() const {
    return type == BlockType::compressed && literals.type != LiteralsType::raw ? literals.count : 0;
  }
};

HR_DEVICE u32 block_header(BlockType type, u32 block_size, bool is_last) {
  return block_size << 3 | static_cast<u32>(type) << 1 | u32{is_last};
}

HR_DEVICE BlockType block_type(u32 header) { return static_cast<BlockType>((header >> 1) & 3); }

HR_DEVICE u32 block_content_bytes(u32 header) {
  return block_type(header) == BlockType::rle ? 1 : header >> 3;
}

HR_DEVICE u32 low_bytes(u32 word, u32 count) {
  return count < 4 ? low_bits(word, 8 * count) : word;
}

HR_DEVICE Status skip_skippable_frames(Bytes input, u32& position) {
  while ((input.word_at(position) & ~0xfU) == skippable_magic_number) {
    const u32 frame_size = input.word_at(position + 4);
    if (!input.holds(position + 8, frame_size)) return Status::truncated;
    position += 8 + frame_size;
  }
  return Status::ok;
}

// The window size is of no interest: the whole output is at hand.
HR_DEVICE Status read_frame_header(Bytes input, Cursor& cursor, u64& content_size) {
  if (!input.holds(cursor.position, 5)) return Status::truncated;
  const u32 descriptor = input.data[cursor.position + 4];
  const bool reserved_bit = (descriptor & 0x08) != 0;
  if (input.word_at(cursor.position) != magic_number || reserved_bit) return Status::corrupt;
  const bool single_segment = (descriptor & 0x20) != 0;
  const u32 size_flag = descriptor >> 6;
  const u32 size_bytes = size_flag > 0 || single_segment ? 1U << size_flag : 0;
  const u32 dictionary_bytes = (1U << (descriptor & 3)) / 2;
  const u32 dictionary_at = cursor.position + (single_segment ? 5 : 6);
  const u32 size_at = dictionary_at + dictionary_bytes;
  if (!input.holds(size_at, size_bytes)) return Status::truncated;
  if (low_bytes(input.word_at(dictionary_at), dictionary_bytes) != 0) {
    return Status::needs_dictionary;
  }
  content_size = low_bytes(input.word_at(size_at), size_bytes);
  if (size_bytes == 0) content_size = unknown_content_size;
  if (size_bytes == 2) content_size += 256;
  if (size_bytes == 8) content_size |= u64{input.word_at(size_at + 4)} << 32;
  cursor = {size_at + size_bytes, true, (descriptor & 0x04) != 0};
  return Status::ok;
}

HR_DEVICE LiteralsSection read_literals_header(Bytes input, u32 position) {
  const u32 header = input.word_at(position);
  const u32 size_format = (header >> 2) & 3;
  LiteralsSection section{static_cast<LiteralsType>(header & 3), size_format != 0, 0, 0, 0};
  if (section.is_huffman()) {
    const u32 header_bytes = greater(size_format + 2, 3U);
    const u32 size_bits = 4 * header_bytes - 2;
    const u32 after_count = funnel_right(header, input.byte_at(position + 4), 4 + size_bits);
    section.count = low_bits(header >> 4, size_bits);
    section.begin = position + header_bytes;
    section.end = section.begin + low_bits(after_count, size_bits);
  } else {
    const u32 header_bytes = size_format % 2 == 0 ? 1 : 2 + size_format / 2;
    section.count = low_bytes(header, header_bytes) >> (header_bytes == 1 ? 3 : 4);
    section.begin = position + header_bytes;
    section.end = section.begin + (section.type == LiteralsType::raw ? section.count : 1);
  }
  return section;
}

HR_DEVICE Status read_sections(Bytes input, u32 position, Block& block) {
  block.literals = read_literals_header(input, position);
  const u32 header = input.word_at(block.literals.end);
  const u32 first = header & 0xff;
  u32 header_bytes = 1;
  block.sequences = first;
  if (first == 255) {
    header_bytes = 3;
    block.sequences = ((header >> 8) & 0xffff) + 0x7f00;
  } else if (first >= 128) {
    header_bytes = 2;
    block.sequences = (first - 128) << 8 | ((header >> 8) & 0xff);
  }
  block.sequence_modes_at = block.literals.end + header_bytes;
  const bool fits = block.sequences == 0 ? block.sequence_modes_at == block.end
                                         : block.sequence_modes_at + 1 < block.end;
  const u32 least_output = block.literals.count + min_match_bytes * block.sequences;
  return fits && least_output <= block_maximum_size ? Status::ok : Status::corrupt;
}

// Reads the next block of any frame, and moves past it and the checksum that may follow it.
HR_DEVICE Status read_block(Bytes input, Cursor& cursor, Block& block) {
  block = {};
  if (!cursor.in_frame) {
    Status status = skip_skippable_frames(input, cursor.position);
    if (status != Status::ok) return status;
    if (cursor.position == input.size) {
      block.type = BlockType::end_of_input;
      return Status::ok;
    }
    block.starts_frame = true;
    status = read_frame_header(input, cursor, block.frame_content_size);
    if (status != Status::ok) return status;
  }
  const u32 header = low_bytes(input.word_at(cursor.position), block_header_bytes);
  const u32 begin = cursor.position + block_header_bytes;
  const u32 size = header >> 3;
  block.ends_frame = (header & 1) != 0;
  block.type = block_type(header);
  if (block.type == BlockType::reserved || size > block_maximum_size) return Status::corrupt;
  block.end = begin + block_content_bytes(header);
  cursor.position = block.end + (block.ends_frame && cursor.has_checksum ? checksum_bytes : 0);
  cursor.in_frame = !block.ends_frame;
  if (cursor.position > input.size) return Status::truncated;
  if (block.type == BlockType::compressed) return read_sections(input, begin, block);
  const LiteralsType type = block.type == BlockType::raw ? LiteralsType::raw : LiteralsType::rle;
  block.literals = {type, false, size, begin, block.end};
  return Status::ok;
}

// Notes the tables that a block describes. False if it reuses one that its frame does not have.
HR_DEVICE bool note_tables(Bytes input, const Block& block, Segment& segment) {
  if (block.starts_frame) {
    segment.huffman_tree_at = 0;
    for (u32& modes_at : segment.sequence_modes_at) modes_at = 0;
  }
  if (block.literals.type == LiteralsType::compressed) {
    segment.huffman_tree_at = block.literals.begin;
  }
  if (block.literals.is_huffman() && segment.huffman_tree_at == 0) return false;
  if (block.sequences == 0) return true;
  const u32 modes = input.data[block.sequence_modes_at];
  bool valid = (modes & 3) == 0;
  HR_UNROLL
  for (u32 field = 0; field < field_count; ++field) {
    if (table_mode(modes, field) != TableMode::repeat) {
      segment.sequence_modes_at[field] = block.sequence_modes_at;
    }
    valid &= segment.sequence_modes_at[field] != 0;
  }
  return valid;
}

}  // namespace headrace::codec::zstd
