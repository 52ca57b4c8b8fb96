// The codes that make up a sequence (RFC 8878, section 3.1.1.3.2), and the record of a sequence
// that passes from the entropy kernel to the writer.
#pragma once

#include "headrace/codec/zstd/fse.hpp"

namespace headrace::codec::zstd {

struct Sequence {
  u32 literals;
  u32 match;
  u32 offset;
};

// In the order in which a block describes their tables.
enum Field : u8 { literals_length = 0, offset = 1, match_length = 2 };
inline constexpr u32 field_count = 3;

enum class TableMode : u8 { predefined, rle, fse_compressed, repeat };

HR_DEVICE TableMode table_mode(u32 modes, u32 field) {
  return static_cast<TableMode>((modes >> (6 - 2 * field)) & 3);
}

// A record has 23 bits. It leaves the extra bits in the input, and says how to find them.
namespace record {
// Five bits: how many bits of FSE states come before this sequence's extra bits.
inline constexpr u32 state_bits_mask = 31;
// Six bits each: the count of all extra bits, and the two length codes. The offset code is its
// own count of extra bits, so it is what the two lengths leave of that count.
inline constexpr u32 extra_bits_shift = 5;
inline constexpr u32 literals_length_shift = 11;
inline constexpr u32 match_length_shift = 17;

HR_DEVICE u32 field_at(u32 record, u32 shift) { return (record >> shift) & 63; }
}  // namespace record

struct alignas(8) LengthCode {
  u32 baseline;
  u32 extra_bits;
};

HR_DEVICE_TABLE LengthCode literals_length_codes[36] = {
    {0, 0},     {1, 0},      {2, 0},      {3, 0},     {4, 0},   {5, 0},     {6, 0},     {7, 0},
    {8, 0},     {9, 0},      {10, 0},     {11, 0},    {12, 0},  {13, 0},    {14, 0},    {15, 0},
    {16, 1},    {18, 1},     {20, 1},     {22, 1},    {24, 2},  {28, 2},    {32, 3},    {40, 3},
    {48, 4},    {64, 6},     {128, 7},    {256, 8},   {512, 9}, {1024, 10}, {2048, 11}, {4096, 12},
    {8192, 13}, {16384, 14}, {32768, 15}, {65536, 16}};

HR_DEVICE_TABLE LengthCode match_length_codes[53] = {
    {3, 0},     {4, 0},     {5, 0},      {6, 0},      {7, 0},     {8, 0},   {9, 0},     {10, 0},
    {11, 0},    {12, 0},    {13, 0},     {14, 0},     {15, 0},    {16, 0},  {17, 0},    {18, 0},
    {19, 0},    {20, 0},    {21, 0},     {22, 0},     {23, 0},    {24, 0},  {25, 0},    {26, 0},
    {27, 0},    {28, 0},    {29, 0},     {30, 0},     {31, 0},    {32, 0},  {33, 0},    {34, 0},
    {35, 1},    {37, 1},    {39, 1},     {41, 1},     {43, 2},    {47, 2},  {51, 3},    {59, 3},
    {67, 4},    {83, 4},    {99, 5},     {131, 7},    {259, 8},   {515, 9}, {1027, 10}, {2051, 11},
    {4099, 12}, {8195, 13}, {16387, 14}, {32771, 15}, {65539, 16}};

struct FieldRules {
  u8 codes;
  u8 max_accuracy_log;
  u8 default_codes;
  u8 default_accuracy_log;
  i16 default_distribution[53];
};

HR_DEVICE_TABLE FieldRules field_rules[field_count] = {
    {36, 9, 36, 6, {4, 3, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 1, 1,  1,  2,  2,
                    2, 2, 2, 2, 2, 2, 2, 3, 2, 1, 1, 1, 1, 1, -1, -1, -1, -1}},
    {32, 8, 29, 5, {1, 1, 1, 1, 1, 1, 2, 2, 2, 1,  1,  1,  1,  1, 1,
                    1, 1, 1, 1, 1, 1, 1, 1, 1, -1, -1, -1, -1, -1}},
    {53, 9, 53, 6, {1, 4, 3, 2, 2, 2, 2, 2, 2, 1, 1,  1,  1,  1,  1,  1,  1, 1,
                    1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1,  1,  1,  1,  1,  1,  1, 1,
                    1, 1, 1, 1, 1, 1, 1, 1, 1, 1, -1, -1, -1, -1, -1, -1, -1}}};

HR_DEVICE void load_predefined(const FieldRules& rules, Distribution& distribution) {
  distribution.accuracy_log = rules.default_accuracy_log;
  distribution.symbols = rules.default_codes;
  for (u32 i = 0; i < rules.default_codes; ++i) {
    distribution.counts[i] = rules.default_distribution[i];
  }
}

HR_DEVICE u32 extra_bits_of(u32 field, u32 code) {
  if (field == offset) return code;
  return (field == literals_length ? literals_length_codes : match_length_codes)[code].extra_bits;
}

// What one code adds to a record.
HR_DEVICE u32 record_part(u32 field, u32 code) {
  const u32 extra_bits = extra_bits_of(field, code) << record::extra_bits_shift;
  if (field == offset) return extra_bits;
  return extra_bits | code << (field == literals_length ? record::literals_length_shift
                                                        : record::match_length_shift);
}

}  // namespace headrace::codec::zstd
