// Between a string and a list of strings.
#pragma once

#include "headrace/compute/row/items.hpp"
#include "headrace/compute/row/text.hpp"

namespace headrace::row {

// The last of `most` parts holds all that is left. An empty separator splits into characters.
template <class Nested, int inclusive>
HR_DEVICE Value<Nested> split_into_items(Arena arena, Value<Text> a, Value<Text> separator,
                                         Value<i64> most) {
  const Text text = a.value;
  const Text mark = separator.value;
  return build_items<Text>(arena, a.valid && separator.valid, [&](ItemWriter<Text>& out) {
    const auto add = [&](u32 begin, u32 end) {
      out.add(Value<Text>{{text.bytes + begin, end - begin}, true});
    };
    u32 begin = 0;
    HR_NO_UNROLL
    for (u32 at = 0; at < text.size && static_cast<i64>(out.count) + 1 < most.value;) {
      const bool found = mark.size == 0
                             ? at > begin && starts_character(text.bytes[at])
                             : text.size - at >= mark.size && text.bytes[at] == mark.bytes[0] &&
                                   same_bytes(text.bytes + at, mark.bytes, mark.size);
      if (found) {
        add(begin, inclusive != 0 ? at + mark.size : at);
        begin = at + mark.size;
      }
      at = greater(at + 1, begin);
    }
    if (begin < text.size || (inclusive == 0 && mark.size > 0)) add(begin, text.size);
  });
}

// Leaves nulls out.
template <class String>
HR_DEVICE Value<String> join_items(Arena arena, Value<Text> list, Value<Text> separator) {
  const Items<Text> items(list);
  return build(arena, list.valid && separator.valid, [&](Builder& out) {
    bool is_first = true;
    for (u32 i = 0; i < items.count; ++i) {
      const Value<Text> item = items[i];
      if (!item.valid) continue;
      if (!is_first) out.add(separator.value);
      out.add(item.value);
      is_first = false;
    }
  });
}

}  // namespace headrace::row
