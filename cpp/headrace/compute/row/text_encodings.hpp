// Between bytes and text: UTF-8, hexadecimal and Base64 (RFC 4648). What is malformed becomes null.
#pragma once

#include "headrace/compute/row/characters.hpp"

namespace headrace::row {

HR_DEVICE bool is_scalar_value(i64 c) {
  return c >= 0 && c < 0x110000 && (c < 0xD800 || c >= 0xE000);
}

HR_DEVICE u32 bytes_in_utf8(u32 c) {
  return 1 + u32{c >= 0x80} + u32{c >= 0x800} + u32{c >= 0x10000};
}

template <class String>
HR_DEVICE Value<String> as_utf8(Value<Text> a) {
  const Text text = a.value;
  for (u32 at = is_ascii_text(text) ? text.size : 0; at < text.size;) {
    const u32 lead = text.bytes[at];
    const u32 size = 1 + u32{lead >= 0x80} + u32{lead >= 0xE0} + u32{lead >= 0xF0};
    const u32 c = code_point_at(text, at);
    if (!starts_character(lead) || lead >= 0xF8 || character_after(text, at) - at != size ||
        bytes_in_utf8(c) != size || !is_scalar_value(c)) {
      return {};
    }
    at += size;
  }
  return a;
}

template <class String>
HR_DEVICE Value<String> from_code_point(Arena arena, Value<i64> a) {
  return build(arena, a.valid && is_scalar_value(a.value), [&](Builder& out) {
    const auto c = static_cast<u32>(a.value);
    u32 following = bytes_in_utf8(c) - 1;
    out.add(static_cast<u8>(following == 0 ? c : (0xFF80U >> following) | (c >> (6 * following))));
    while (following-- > 0) out.add(static_cast<u8>(0x80 | ((c >> (6 * following)) & 0x3F)));
  });
}

// Each character of the `alphabet` stands for this many bits. Base64 is padded to fours.
template <class String, int bits>
HR_DEVICE Value<String> encode_bits(Arena arena, Value<Text> a, Value<Text> alphabet) {
  return build(arena, a.valid, [&](Builder& out) {
    constexpr u32 mask = (1U << bits) - 1;
    u32 held = 0;
    int count = 0;
    for (u32 at = 0; at < a.value.size; ++at) {
      held = held << 8 | a.value.bytes[at];
      for (count += 8; count >= bits; count -= bits) {
        out.add(alphabet.value.bytes[(held >> (count - bits)) & mask]);
      }
    }
    if (count > 0) out.add(alphabet.value.bytes[(held << (bits - count)) & mask]);
    if (bits == 6) out.repeat('=', -out.size % 4);
  });
}

// `values` has a byte for each character: its bits, or 255.
template <class Binary, int bits>
HR_DEVICE Value<Binary> decode_bits(Arena arena, Value<Text> a, Value<Text> values) {
  Text text = a.value;
  if (!a.valid || text.size % (bits == 6 ? 4 : 2) != 0) return {};
  for (int i = 0; bits == 6 && i < 2 && text.size > 0 && text.bytes[text.size - 1] == '='; ++i)
    --text.size;
  Builder out{arena.take(u64{text.size} * bits / 8), 0};
  if (out.bytes == nullptr) return {};
  u32 held = 0;
  int count = 0;
  for (u32 at = 0; at < text.size; ++at) {
    const u32 value = values.value.bytes[text.bytes[at]];
    if (value >> bits != 0) return {};
    held = held << bits | value;
    count += bits;
    if (count < 8) continue;
    count -= 8;
    out.add(static_cast<u8>(held >> count));
  }
  return {{out.bytes, static_cast<u32>(out.size)}, (held & ((1U << count) - 1)) == 0};
}

}  // namespace headrace::row
