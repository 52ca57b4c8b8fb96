// Searches in strings, and parts of them. Offsets and lengths count characters of valid UTF-8.
#pragma once

#include "headrace/compute/row/number.hpp"
#include "headrace/compute/row/order.hpp"

namespace headrace::row {

HR_DEVICE bool starts_character(u8 byte) { return (byte & 0xC0) != 0x80; }

HR_DEVICE u32 count_characters(Text text) {
  u32 count = 0;
  for (u32 i = 0; i < text.size; ++i) count += u32{starts_character(text.bytes[i])};
  return count;
}

// The bytes in the first `count` characters, or in all if there are fewer.
HR_DEVICE u32 bytes_of_first(Text text, u64 count) {
  if (count >= text.size) return text.size;
  u32 at = 0;
  for (; at < text.size; ++at) {
    if (starts_character(text.bytes[at]) && count-- == 0) break;
  }
  return at;
}

HR_DEVICE u32 bytes_of_last(Text text, u64 count) {
  if (count >= text.size) return text.size;
  u32 at = text.size;
  while (count > 0 && at > 0) count -= u64{starts_character(text.bytes[--at])};
  return text.size - at;
}

template <class Bool>
HR_DEVICE Value<Bool> starts_with(Value<Text> a, Value<Text> prefix) {
  const Text part = prefix.value;
  return {a.value.size >= part.size && same_bytes(a.value.bytes, part.bytes, part.size),
          a.valid && prefix.valid};
}

template <class Bool>
HR_DEVICE Value<Bool> ends_with(Value<Text> a, Value<Text> suffix) {
  const Text part = suffix.value;
  return {a.value.size >= part.size &&
              same_bytes(a.value.bytes + (a.value.size - part.size), part.bytes, part.size),
          a.valid && suffix.valid};
}

// The text comes a word at a time, and its eight positions are held against the pattern's first
// four bytes in registers. Threads leave the common loop only where those match.
template <class Bool>
HR_DEVICE Value<Bool> contains(Value<Text> a, Value<Text> pattern) {
  const Text text = a.value;
  const Text part = pattern.value;
  const bool valid = a.valid && pattern.valid;
  if (part.size == 0 || part.size > text.size) return {part.size == 0, valid};
  const u32 mask = ~0U >> (32 - (8 * lesser(part.size, 4U)));
  const auto wanted = static_cast<u32>(word_of(part, 0));
  const u64 last_start = text.size - part.size;
  u64 word = word_of(text, 0);
  HR_NO_UNROLL
  for (u64 at = 0; at <= last_start; at += 8) {
    const u64 next = at + 8 < text.size ? word_of(text, at + 8) : 0;
    const u32 quarters[] = {static_cast<u32>(word), static_cast<u32>(word >> 32),
                            static_cast<u32>(next)};
    u32 hits = 0;
    HR_UNROLL
    for (u32 i = 0; i < 8; ++i) {
      const u32 window = funnel_right(quarters[i / 4], quarters[(i / 4) + 1], 8 * i);
      hits |= u32{(window & mask) == wanted} << i;
    }
    HR_NO_UNROLL
    for (; hits != 0; hits &= hits - 1) {
      const u64 start = at + trailing_zeros(hits);
      if (start <= last_start && same_bytes(text.bytes + start, part.bytes, part.size)) {
        return {true, valid};
      }
    }
    word = next;
  }
  return {false, valid};
}

template <class Count>
HR_DEVICE Value<Count> length_in_bytes(Value<Text> a) {
  return {a.value.size, a.valid};
}

template <class Count>
HR_DEVICE Value<Count> length_in_characters(Value<Text> a) {
  return {count_characters(a.value), a.valid};
}

// A negative count keeps all but that many characters.
template <class String>
HR_DEVICE Value<String> head(Value<Text> a, Value<i64> count) {
  const u64 n = magnitude(count.value);
  const u32 size =
      count.value < 0 ? a.value.size - bytes_of_last(a.value, n) : bytes_of_first(a.value, n);
  return {{a.value.bytes, size}, a.valid && count.valid};
}

template <class String>
HR_DEVICE Value<String> tail(Value<Text> a, Value<i64> count) {
  const u64 n = magnitude(count.value);
  const u32 size =
      count.value < 0 ? a.value.size - bytes_of_first(a.value, n) : bytes_of_last(a.value, n);
  return {{a.value.bytes + (a.value.size - size), size}, a.valid && count.valid};
}

// A null length reaches the end. What lies before the string's start uses up length too.
template <class String>
HR_DEVICE Value<String> slice(Value<Text> a, Value<i64> offset, Value<u64> length) {
  const u64 distance = magnitude(offset.value);
  u64 count = length.valid ? length.value : ~u64{0};
  const u32 start = offset.value < 0 ? a.value.size - bytes_of_last(a.value, distance)
                                     : bytes_of_first(a.value, distance);
  if (offset.value < 0 && start == 0) count -= lesser(count, distance - count_characters(a.value));
  const Text rest{a.value.bytes + start, a.value.size - start};
  return {{rest.bytes, bytes_of_first(rest, count)}, a.valid && offset.valid};
}

}  // namespace headrace::row
