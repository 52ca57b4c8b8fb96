// Polars' language of durations, such as "-1mo2d12h", for durations that differ from row to row.
#pragma once

#include "headrace/compute/row/number.hpp"

namespace headrace::row {

// Plans name a part by its number.
enum SpanPart : int { span_months, span_weeks, span_days, span_nanoseconds, span_sign };

struct SpanUnit {
  u32 letters;  // The first in the highest byte.
  SpanPart part;
  u64 size;
};

HR_DEVICE_TABLE SpanUnit span_units[] = {
    {('n' << 8) | 's', span_nanoseconds, 1},
    {('u' << 8) | 's', span_nanoseconds, 1'000},
    {('m' << 8) | 's', span_nanoseconds, 1'000'000},
    {'s', span_nanoseconds, 1'000'000'000},
    {'m', span_nanoseconds, 60'000'000'000},
    {'h', span_nanoseconds, 3'600'000'000'000},
    {'i', span_nanoseconds, 1},
    {'d', span_days, 1},
    {'w', span_weeks, 1},
    {('m' << 8) | 'o', span_months, 1},
    {'q', span_months, 3},
    {'y', span_months, 12},
};

// Null unless the text is a duration.
template <class Int64, int wanted>
HR_DEVICE_NOINLINE Value<Int64> span_part(Value<Text> span) {
  if (!span.valid) return {};
  const Text text = span.value;
  const auto is_digit = [&](u32 at) { return text.bytes[at] >= '0' && text.bytes[at] <= '9'; };
  const bool is_negative = text.size > 0 && text.bytes[0] == '-';
  u64 total = 0;
  for (u32 at = is_negative || (text.size > 0 && text.bytes[0] == '+') ? 1 : 0; at < text.size;) {
    if (!is_digit(at)) return {};
    u64 number = 0;
    for (; at < text.size && is_digit(at); ++at) number = (10 * number) + text.bytes[at] - '0';
    u32 letters = 0;
    for (; at < text.size && !is_digit(at); ++at) {
      if (letters > 0xff || text.bytes[at] == 0) return {};
      letters = (letters << 8) | text.bytes[at];
    }
    bool is_known = false;
    for (const SpanUnit& unit : span_units) {
      if (unit.letters != letters) continue;
      is_known = true;
      if (unit.part == wanted) total += number * unit.size;
    }
    if (!is_known) return {};
  }
  if (wanted == span_sign) return {is_negative ? -1 : 1, true};
  return {static_cast<i64>(magnitude(static_cast<i64>(total))), true};
}

}  // namespace headrace::row
