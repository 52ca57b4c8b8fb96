// The pieces that a regular expression cuts a string into, as a list.
#pragma once

#include "headrace/compute/row/items.hpp"
#include "headrace/compute/row/text_search.hpp"

namespace headrace::row {

// With both, each match is joined to the gap before it.
enum Pieces : int { matched_pieces = 1, gap_pieces = 2 };

template <class Nested, int kept>
HR_DEVICE_NOINLINE Value<Nested> regex_items(Arena arena, Value<Text> a, Value<Text> table) {
  constexpr bool keeps_matches = (kept & matched_pieces) != 0;
  constexpr bool keeps_gaps = (kept & gap_pieces) != 0;
  return with_regex<Nested>(arena, a, table, [&](RegexMatcher& matcher) {
    return build_items<Text>(arena, true, [&](ItemWriter<Text>& out) {
      const auto add = [&](u32 start, u32 end) {
        out.add(Value<Text>{text_between(a.value, start, end), true});
      };
      matcher.rewind();
      u32 done = 0;
      for (TextSpan match{}; matcher.next(match); done = match.end) {
        add(keeps_gaps ? done : match.start, keeps_matches ? match.end : match.start);
      }
      const bool has_tail = !keeps_matches || done < a.value.size || out.count == 0;
      if (keeps_gaps && has_tail) add(done, a.value.size);
    });
  });
}

}  // namespace headrace::row
