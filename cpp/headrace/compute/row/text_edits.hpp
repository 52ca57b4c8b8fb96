// Joining, padding and stripping of strings.
#pragma once

#include "headrace/compute/row/characters.hpp"

namespace headrace::row {

template <class String, int skips_nulls, class... Parts>
HR_DEVICE Value<String> concatenate_texts(Arena arena, Value<Text> separator, Parts... parts) {
  return build(arena, skips_nulls != 0 || (parts.valid && ...), [&](Builder& out) {
    bool is_first = true;
    const auto add = [&](Value<Text> part) {
      if (!part.valid) return;
      if (!is_first && separator.value.size > 0) out.add(separator.value);
      out.add(part.value);
      is_first = false;
    };
    (add(parts), ...);
  });
}

// Plans name the ends of a string by these bits.
enum TextEnd : int { text_start = 1, text_end = 2 };

// Inserts copies of the character `fill` at a byte, until there are `length` characters.
HR_DEVICE_NOINLINE Value<Text> filled_text(Arena arena, Text text, u32 at, u64 length, Text fill) {
  const u32 present = count_characters(text);
  if (length <= present) return {text, true};
  const u64 missing = lesser(length - present, longest_text + 1);
  u8* bytes = arena.take(text.size + (missing * fill.size));
  if (bytes == nullptr) return {};
  Builder out{bytes, 0};
  out.add(text_between(text, 0, at));
  if (fill.size == 1) {
    out.repeat(fill.bytes[0], missing);
  } else {
    for (u64 i = 0; i < missing; ++i) out.add(fill);
  }
  out.add(text_between(text, at, text.size));
  return {{bytes, static_cast<u32>(out.size)}, true};
}

template <class String, int end>
HR_DEVICE Value<String> pad_text(Arena arena, Value<Text> a, Value<u64> length, Value<Text> fill) {
  if (!a.valid || !length.valid) return {};
  return filled_text(arena, a.value, end == text_start ? 0 : a.value.size, length.value,
                     fill.value);
}

// The zeros go after a sign.
template <class String, int counts_bytes>
HR_DEVICE Value<String> pad_number(Arena arena, Value<Text> a, Value<u64> length,
                                   Value<Text> zero) {
  if (!a.valid || !length.valid) return {};
  const Text text = a.value;
  const bool has_sign = text.size > 0 && (text.bytes[0] == '-' || text.bytes[0] == '+');
  const u64 surplus = counts_bytes != 0 ? text.size - count_characters(text) : 0;
  return filled_text(arena, text, u32{has_sign}, length.value - lesser(length.value, surplus),
                     zero.value);
}

// Null `characters` stand for white space.
HR_DEVICE_NOINLINE Text stripped_text(Text text, Value<Text> characters, int ends) {
  const auto is_stripped = [&](u32 start, u32 end) {
    if (!characters.valid) return is_white_space(code_point_at(text, start));
    return next_occurrence(characters.value, text_between(text, start, end), 0) != no_position;
  };
  u32 start = 0;
  while ((ends & text_start) != 0 && start < text.size) {
    const u32 next = character_after(text, start);
    if (!is_stripped(start, next)) break;
    start = next;
  }
  u32 end = text.size;
  while ((ends & text_end) != 0 && end > start) {
    const u32 previous = greater(character_before(text, end), start);
    if (!is_stripped(previous, end)) break;
    end = previous;
  }
  return text_between(text, start, end);
}

template <class String, int ends>
HR_DEVICE Value<String> strip_characters(Value<Text> a, Value<Text> characters) {
  return {stripped_text(a.value, characters, ends), a.valid};
}

template <class String, int end>
HR_DEVICE Value<String> strip_affix(Value<Text> a, Value<Text> affix) {
  const Value<bool> has_it =
      end == text_start ? starts_with<bool>(a, affix) : ends_with<bool>(a, affix);
  const u32 cut = has_it.value ? affix.value.size : 0;
  return {{a.value.bytes + (end == text_start ? cut : 0), a.value.size - cut}, has_it.valid};
}

// Puts a backslash before each of the ASCII characters `special`.
template <class String>
HR_DEVICE Value<String> escape_characters(Arena arena, Value<Text> a, Value<Text> special) {
  return build(arena, a.valid, [&](Builder& out) {
    for (u32 at = 0; at < a.value.size; ++at) {
      if (next_occurrence(special.value, {a.value.bytes + at, 1}, 0) != no_position)
        out.add(u8{'\\'});
      out.add(a.value.bytes[at]);
    }
  });
}

}  // namespace headrace::row
