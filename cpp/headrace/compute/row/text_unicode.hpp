// Case and graphemes. Their tables come from Polars (_translate/text/unicode.py), as literals that
// `character_entry` reads.
#pragma once

#include "headrace/compute/row/characters.hpp"

namespace headrace::row {

// An entry of a table of cases is zero for a character that stays, and otherwise gives the place of
// its replacement in the table, above a byte for its size.
HR_DEVICE_NOINLINE void add_in_case(Builder& out, Text character, Text cases, u32 first_changed) {
  const u32 code_point = code_point_at(character, 0);
  if (code_point < 0x80) {
    out.add(static_cast<u8>(code_point ^ (code_point - first_changed < 26 ? 0x20 : 0)));
    return;
  }
  const u32 entry = character_entry(cases, code_point);
  out.add(entry == 0 ? character : Text{cases.bytes + (entry >> 8), entry & 0xFF});
}

// The bits of a table of letters.
enum LetterKind : u32 { cased_letter = 1, case_ignorable = 2, alphabetic_letter = 4 };

// Unicode's Final_Sigma: a cased letter comes before it, and none after.
HR_DEVICE_NOINLINE bool ends_word(Text text, u32 at, Text letters) {
  u32 before = case_ignorable;
  for (u32 i = at; i > 0 && (before & case_ignorable) != 0;) {
    i = character_before(text, i);
    before = character_entry(letters, code_point_at(text, i));
  }
  u32 after = case_ignorable;
  for (u32 i = at + 2; i < text.size && (after & case_ignorable) != 0;
       i = character_after(text, i)) {
    after = character_entry(letters, code_point_at(text, i));
  }
  return (before & cased_letter) != 0 && (after & cased_letter) == 0;
}

HR_DEVICE void add_in_lower_case(Builder& out, Text text, TextSpan character, Text cases,
                                 Text letters) {
  constexpr u32 capital_sigma = 0x3A3;
  if (code_point_at(text, character.start) == capital_sigma &&
      ends_word(text, character.start, letters)) {
    out.add(u8{0xCF});
    out.add(u8{0x82});
  } else {
    add_in_case(out, text_between(text, character.start, character.end), cases, 'A');
  }
}

// Flips the case of the 26 letters from `first_changed`, a word at a time.
HR_DEVICE Value<Text> ascii_in_case(Arena arena, Text text, u32 first_changed) {
  constexpr u64 ones = 0x0101010101010101;
  u8* bytes = arena.take(text.size);
  if (bytes == nullptr) return {};
  copy_words(bytes, text, [&](u64 word) {
    const u64 from_first = word + ((0x80 - first_changed) * ones);
    const u64 past_last = word + ((0x80 - first_changed - 26) * ones);
    return word ^ ((from_first & ~past_last & (ones << 7)) >> 2);
  });
  return {{bytes, text.size}, true};
}

template <class Add>
HR_DEVICE Value<Text> build_by_characters(Arena arena, Value<Text> a, Add add) {
  return build(arena, a.valid, [&](Builder& out) {
    for (u32 at = 0; at < a.value.size;) {
      const u32 next = character_after(a.value, at);
      add(out, TextSpan{at, next});
      at = next;
    }
  });
}

template <class String>
HR_DEVICE_NOINLINE Value<String> upper_case(Arena arena, Value<Text> a, Value<Text> upper) {
  if (a.valid && is_ascii_text(a.value)) return ascii_in_case(arena, a.value, 'a');
  return build_by_characters(arena, a, [&](Builder& out, TextSpan character) {
    add_in_case(out, text_between(a.value, character.start, character.end), upper.value, 'a');
  });
}

// In Polars 1, a sigma does not see the blocks of 16 ASCII bytes that a string starts with.
template <class String, int hides_ascii_blocks>
HR_DEVICE_NOINLINE Value<String> lower_case(Arena arena, Value<Text> a, Value<Text> lower,
                                            Value<Text> letters) {
  const Text text = a.value;
  if (a.valid && is_ascii_text(text)) return ascii_in_case(arena, text, 'A');
  u32 hidden = 0;
  while (hides_ascii_blocks != 0 && hidden + 16 <= text.size &&
         is_ascii_text({text.bytes + hidden, 16}))
    hidden += 16;
  return build_by_characters(arena, a, [&](Builder& out, TextSpan character) {
    const u32 skipped = lesser(hidden, character.start);
    add_in_lower_case(out, text_between(text, skipped, text.size),
                      {character.start - skipped, character.end - skipped}, lower.value,
                      letters.value);
  });
}

template <class String>
HR_DEVICE_NOINLINE Value<String> title_case(Arena arena, Value<Text> a, Value<Text> title,
                                            Value<Text> lower, Value<Text> letters) {
  bool is_in_word = false;
  return build_by_characters(arena, a, [&](Builder& out, TextSpan character) {
    if (is_in_word && character.start > 0) {
      add_in_lower_case(out, a.value, character, lower.value, letters.value);
    } else {
      add_in_case(out, text_between(a.value, character.start, character.end), title.value, 'a');
    }
    const u32 c = code_point_at(a.value, character.start);
    is_in_word = c < 0x80 ? is_ascii_letter(c)
                          : (character_entry(letters.value, c) & alphabetic_letter) != 0;
  });
}

// Finds the ends of Unicode's extended grapheme clusters (UAX #29), a character at a time.
class GraphemeBreaks {
 public:
  // Whether a cluster ends before this character.
  HR_DEVICE bool breaks_before(u32 c, Text table) {
    const bool is_ascii_control = c < ' ' || c == 0x7F;
    const u32 ascii_kind = is_ascii_control ? u32{control} : 0;
    const u32 kind = c < 0x80 ? ascii_kind : character_entry(table, c);
    const bool is_flag_half = c - 0x1F1E6 < 26;
    bool joins = (kind & attaches) != 0 || (last_kind_ & prepends) != 0 ||
                 (last_kind_ >> syllable_shift & kind & syllable_parts) != 0 ||
                 (is_flag_half && has_half_a_flag_) || ((kind & picture) != 0 && joins_picture_) ||
                 ((kind & consonant) != 0 && is_linked_);
    if (((kind | last_kind_) & control) != 0) joins = last_ == '\r' && c == '\n';

    has_half_a_flag_ = is_flag_half && !has_half_a_flag_;
    joins_picture_ = is_in_picture_ && c == zero_width_joiner;
    is_in_picture_ = (kind & picture) != 0 || (is_in_picture_ && (kind & extends_picture) != 0);
    const bool goes_on = is_in_conjunct_ && (kind & extends_conjunct) != 0;
    is_linked_ = goes_on && (is_linked_ || (kind & linker) != 0);
    is_in_conjunct_ = goes_on || (kind & consonant) != 0;
    last_ = c;
    last_kind_ = kind;
    return !joins;
  }

 private:
  static constexpr u32 zero_width_joiner = 0x200D;
  // Three bits say which Hangul letters (L, V, T) a character may follow, and the next three which
  // of those it behaves as.
  static constexpr u32 syllable_parts = 7;
  static constexpr u32 syllable_shift = 3;
  enum Kind : u32 {
    control = 1 << 6,
    attaches = 1 << 7,
    prepends = 1 << 8,
    picture = 1 << 9,
    extends_picture = 1 << 10,
    consonant = 1 << 11,
    linker = 1 << 12,
    extends_conjunct = 1 << 13,
  };

  u32 last_ = 0;
  u32 last_kind_ = 0;
  bool has_half_a_flag_ = false;
  bool is_in_picture_ = false;
  bool joins_picture_ = false;
  bool is_in_conjunct_ = false;
  bool is_linked_ = false;
};

template <class String>
HR_DEVICE_NOINLINE Value<String> reverse_graphemes(Arena arena, Value<Text> a, Value<Text> table) {
  const Text text = a.value;
  u8* bytes = a.valid ? arena.take(text.size) : nullptr;
  if (bytes == nullptr) return {};
  GraphemeBreaks breaks;
  u32 start = 0;
  for (u32 at = 0; start < text.size; at = character_after(text, at)) {
    if (at < text.size && !breaks.breaks_before(code_point_at(text, at), table.value)) continue;
    for (u32 i = start; i < at; ++i) bytes[text.size - at + (i - start)] = text.bytes[i];
    start = at;
  }
  return {{bytes, text.size}, true};
}

}  // namespace headrace::row
