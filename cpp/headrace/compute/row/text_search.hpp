// Finding, counting, extracting and replacing matches: of plain text, of regular expressions and of
// sets of words.
#pragma once

#include "headrace/compute/row/matchers.hpp"

namespace headrace::row {

template <class Result, class Matcher>
HR_DEVICE Value<Result> first_position(Text text, Matcher& matcher, bool counts_bytes) {
  TextSpan match{};
  if (!matcher.next(match)) return {};
  return {counts_bytes ? match.start : count_characters({text.bytes, match.start}), true};
}

template <class Matcher>
HR_DEVICE u32 number_of_matches(Matcher& matcher) {
  u32 count = 0;
  for (TextSpan match{}; matcher.next(match);) ++count;
  return count;
}

// A group's number, or its place among `names`, each of which ends with a space.
HR_DEVICE_NOINLINE u32 group_named(Text name, Text names) {
  u32 number = 0;
  u32 at = name.size > 1 && name.bytes[0] == '+' ? 1 : 0;
  for (; at < name.size && is_ascii_digit(name.bytes[at]); ++at) {
    number = lesser((10 * number) + (name.bytes[at] - '0'), 1000U);
  }
  if (at == name.size) return name.size == 0 ? no_position : number;
  number = 0;
  for (u32 start = 0, end = 0; end < names.size; ++end) {
    if (names.bytes[end] != ' ') continue;
    if (total_equal(text_between(names, start, end), name)) return number;
    start = end + 1;
    ++number;
  }
  return no_position;
}

// `$name` and `${name}` stand for a group, and `$$` for a dollar sign.
template <class Matcher>
HR_DEVICE void add_expanded(Builder& out, Text text, const Matcher& matcher, TextSpan match,
                            Text names) {
  u32 last_brace = text.size;
  while (last_brace > 0 && text.bytes[last_brace - 1] != '}') --last_brace;
  for (u32 at = 0; at < text.size;) {
    const u8 byte = text.bytes[at++];
    const bool is_braced = byte == '$' && at < last_brace && text.bytes[at] == '{';
    u32 end = at;
    for (; byte == '$' && end < text.size; ++end) {
      const u8 next = text.bytes[end];
      if (is_braced ? next == '}' : next != '_' && digit_value(next) == 36) break;
    }
    if (end == at) {
      out.add(byte);
      at += u32{byte == '$' && at < text.size && text.bytes[at] == '$'};
      continue;
    }
    const Value<Text> group =
        matcher.group(match, group_named(text_between(text, at + u32{is_braced}, end), names));
    if (group.valid) out.add(group.value);
    at = end + u32{is_braced};
  }
}

// `add(out, match)` writes what stands in for each of the first `limit` matches.
template <class Matcher, class Add>
HR_DEVICE Value<Text> with_replacements(Arena arena, Text text, Matcher& matcher, u64 limit,
                                        Add add) {
  TextSpan match{};
  if (!matcher.next(match)) return {text, true};
  return build(arena, true, [&](Builder& out) {
    matcher.rewind();
    u32 copied = 0;
    for (u64 done = 0; done < limit && matcher.next(match); ++done) {
      out.add(text_between(text, copied, match.start));
      add(out, match);
      copied = match.end;
    }
    out.add(text_between(text, copied, text.size));
  });
}

// A null replacement changes nothing. Unless `names` is null, the replacement may refer to groups.
template <class Matcher>
HR_DEVICE Value<Text> with_one_replacement(Arena arena, Text text, Matcher& matcher, u64 limit,
                                           Value<Text> replacement, Value<Text> names) {
  if (!replacement.valid) return {text, true};
  return with_replacements(arena, text, matcher, limit, [&](Builder& out, TextSpan match) {
    if (names.valid) {
      add_expanded(out, replacement.value, matcher, match, names.value);
    } else {
      out.add(replacement.value);
    }
  });
}

template <class Count, int counts_bytes>
HR_DEVICE Value<Count> find_plain(Value<Text> a, Value<Text> part) {
  if (!a.valid || !part.valid) return {};
  LiteralMatcher matcher{a.value, part.value};
  return first_position<Count>(a.value, matcher, counts_bytes != 0);
}

template <class Count>
HR_DEVICE Value<Count> count_plain(Value<Text> a, Value<Text> part) {
  LiteralMatcher matcher{a.value, part.value};
  return {number_of_matches(matcher), a.valid && part.valid};
}

template <class String>
HR_DEVICE_NOINLINE Value<String> replace_plain(Arena arena, Value<Text> a, Value<Text> part,
                                               Value<u64> limit, Value<Text> replacement,
                                               Value<Text> names) {
  if (!a.valid || !part.valid) return {};
  LiteralMatcher matcher{a.value, part.value};
  return with_one_replacement(arena, a.value, matcher, limit.value, replacement, names);
}

// Null for a null text, and otherwise `use(matcher)`.
template <class Result, class Use>
HR_DEVICE Value<Result> with_regex(Arena arena, Value<Text> a, Value<Text> table, Use use) {
  RegexMatcher::LocalStates states;
  RegexMatcher matcher(a.value, table.value);
  if (!a.valid || !matcher.read_backwards(arena, states)) return {};
  return use(matcher);
}

template <class Count, int counts_bytes>
HR_DEVICE_NOINLINE Value<Count> find_regex(Arena arena, Value<Text> a, Value<Text> table) {
  return with_regex<Count>(arena, a, table, [&](RegexMatcher& matcher) {
    return first_position<Count>(a.value, matcher, counts_bytes != 0);
  });
}

template <class Count>
HR_DEVICE_NOINLINE Value<Count> count_regex(Arena arena, Value<Text> a, Value<Text> table) {
  return with_regex<Count>(arena, a, table, [](RegexMatcher& matcher) {
    return Value<Count>{number_of_matches(matcher), true};
  });
}

template <class String>
HR_DEVICE_NOINLINE Value<String> extract_regex(Arena arena, Value<Text> a, Value<Text> table,
                                               Value<u32> group) {
  return with_regex<String>(arena, a, table, [&](RegexMatcher& matcher) {
    TextSpan match{};
    return matcher.next(match) ? matcher.group(match, group.value) : Value<Text>{};
  });
}

template <class String>
HR_DEVICE_NOINLINE Value<String> replace_regex(Arena arena, Value<Text> a, Value<Text> table,
                                               Value<u64> limit, Value<Text> replacement,
                                               Value<Text> names) {
  return with_regex<String>(arena, a, table, [&](RegexMatcher& matcher) {
    return with_one_replacement(arena, a.value, matcher, limit.value, replacement, names);
  });
}

template <class Bool>
HR_DEVICE Value<Bool> contains_word(Value<Text> a, Value<Text> table) {
  TextSpan match{};
  return {WordMatcher(a.value, table.value).next(match), a.valid};
}

template <class String>
HR_DEVICE_NOINLINE Value<String> replace_words(Arena arena, Value<Text> a, Value<Text> table,
                                               List<Text> replacements) {
  if (!a.valid) return {};
  WordMatcher matcher(a.value, table.value);
  return with_replacements(arena, a.value, matcher, ~u64{0}, [&](Builder& out, TextSpan) {
    out.add(replacements.values[matcher.word()]);
  });
}

}  // namespace headrace::row
