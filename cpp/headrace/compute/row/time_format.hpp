// strftime. A format arrives as a literal of TimeItems (_translate/text/time_items.py).
#pragma once

#include "headrace/compute/row/number_text.hpp"
#include "headrace/compute/row/temporal.hpp"

namespace headrace::row {

// `code` is a directive's letter, with a number's padding as the `option`, or one of these.
struct TimeItem {
  static constexpr u8 literal = '=';          // The byte `option`.
  static constexpr u8 space = ' ';            // Likewise, but any white space parses.
  static constexpr u8 fraction = 'n';         // `option` digits of a second.
  static constexpr u8 dotted_fraction = '.';  // The same after a point. With 0, as many as needed.
  static constexpr u8 offset = 'z';           // With `option` colons, or a letter for a lax form.

  u8 code;
  u8 option;
};

// Each takes nine bytes, after which come weekdays from Monday.
HR_DEVICE_TABLE char calendar_names[] =
    "January  February March    April    May      June     July     August   SeptemberOctober  "
    "November December Monday   Tuesday  WednesdayThursday Friday   Saturday Sunday   ";
inline constexpr u32 first_weekday_name = 12;

HR_DEVICE Text calendar_name(u32 index) {
  Text name{reinterpret_cast<const u8*>(calendar_names) + (9UL * index), 9};
  HR_NO_UNROLL
  while (name.bytes[name.size - 1] == ' ') --name.size;
  return name;
}

// What a second has for each step of its fraction's last digit.
HR_DEVICE u32 nanoseconds_in_digit(u32 digits) {
  u32 step = 1;
  HR_NO_UNROLL
  for (; digits < 9; ++digits) step *= 10;
  return step;
}

struct ClockReading {
  i32 days;
  u32 second;  // Of the day.
  u32 nanosecond;
  i32 offset;  // In seconds.
};

struct TimeNumber {
  i64 value;
  u32 width;
};

HR_DEVICE TimeNumber time_number(u8 code, ClockReading time, CalendarDay date) {
  const i32 weekday = day_of_week(time.days);
  const bool is_iso = code == 'G' || code == 'g' || code == 'V';
  if (is_iso) date = thursday_of_week(time.days);
  const i32 year_in_century = ((date.year % 100) + 100) % 100;
  switch (code) {
    case 'Y':
    case 'G': return {date.year, 4};
    case 'y':
    case 'g': return {year_in_century, 2};
    case 'C': return {(date.year - year_in_century) / 100, 2};
    case 'q': return {(date.month + 2) / 3, 1};
    case 'm': return {date.month, 2};
    case 'd': return {date.day, 2};
    case 'j': return {date.ordinal, 3};
    case 'U': return {(date.ordinal + 6 - ((weekday + 1) % 7)) / 7, 2};
    case 'W': return {(date.ordinal + 6 - weekday) / 7, 2};
    case 'V': return {(date.ordinal + 6) / 7, 2};
    case 'w': return {(weekday + 1) % 7, 1};
    case 'u': return {weekday + 1, 1};
    case 'H': return {time.second / 3600, 2};
    case 'I': return {(((time.second / 3600) + 11) % 12) + 1, 2};
    case 'M': return {time.second / 60 % 60, 2};
    case 'S': return {time.second % 60, 2};
    case 'f': return {time.nanosecond, 9};
    default: return {(i64{time.days} * 86'400) + time.second - time.offset, 9};
  }
}

// A year beyond four digits has a sign, on top of its width.
HR_DEVICE void add_time_number(Builder& out, TimeItem item, TimeNumber number) {
  if (item.code == 'C') {  // Polars prints a century's low byte, whatever its first digit becomes.
    const auto century = static_cast<u8>(number.value);
    if (century >= 100) {
      out.add(static_cast<u8>('0' + (century / 10)));
      add_digits(out, century, 1);
      return;
    }
    number.value = century;
  }
  const bool is_year = number.width == 4;
  const bool has_sign = number.value < 0 || (is_year && number.value > 9999);
  const u32 count = count_digits(magnitude(number.value));
  const u32 width = item.option == 0 ? 0 : number.width - u32{has_sign && !is_year};
  if (item.option == ' ') out.repeat(' ', width - lesser(width, count));
  if (has_sign) out.add(static_cast<u8>(number.value < 0 ? '-' : '+'));
  add_digits(out, magnitude(number.value), item.option == '0' ? greater(width, count) : count);
}

HR_DEVICE void add_fraction(Builder& out, TimeItem item, u32 nanosecond) {
  u32 digits = item.option;
  HR_NO_UNROLL
  while (item.option == 0 && nanosecond % nanoseconds_in_digit(digits) != 0) digits += 3;
  if (digits > 0 && item.code == TimeItem::dotted_fraction) out.add(u8{'.'});
  add_digits(out, nanosecond / nanoseconds_in_digit(digits), digits);
}

// Two colons show seconds, and three only hours.
HR_DEVICE void add_offset(Builder& out, u32 colons, i32 offset) {
  const u64 seconds = magnitude(i64{offset}) + (colons < 2 ? 30 : 0);
  out.add(static_cast<u8>(offset < 0 ? '-' : '+'));
  add_digits(out, seconds / 3600, 2);
  if (colons == 3) return;
  if (colons > 0) out.add(u8{':'});
  add_digits(out, seconds / 60 % 60, 2);
  if (colons < 2) return;
  out.add(u8{':'});
  add_digits(out, seconds % 60, 2);
}

HR_DEVICE void add_time_item(Builder& out, TimeItem item, ClockReading time, CalendarDay date) {
  const u32 letter = item.code | 0x20U;
  if (item.code == TimeItem::literal || item.code == TimeItem::space) {
    out.add(item.option);
  } else if (item.code == TimeItem::fraction || item.code == TimeItem::dotted_fraction) {
    add_fraction(out, item, time.nanosecond);
  } else if (item.code == TimeItem::offset) {
    add_offset(out, item.option, time.offset);
  } else if (letter == 'a' || letter == 'b') {
    const Text name =
        calendar_name(letter == 'b' ? date.month - 1 : first_weekday_name + day_of_week(time.days));
    HR_NO_UNROLL
    for (u32 i = 0; i < (item.code == letter ? 3 : name.size); ++i) out.add(name.bytes[i]);
  } else if (letter == 'p') {
    const u32 lower = item.code == 'P' ? 0x20 : 0;
    out.add(static_cast<u8>((time.second < 43'200 ? 'A' : 'P') | lower));
    out.add(static_cast<u8>('M' | lower));
  } else {
    add_time_number(out, item, time_number(item.code, time, date));
  }
}

// The local day is in the calendar, or null.
template <class String>
HR_DEVICE_NOINLINE Value<String> format_time(Arena arena, Value<i32> days, Value<i64> nanoseconds,
                                             Value<i64> offset, Value<Text> format) {
  constexpr auto billion = static_cast<i64>(ten_to<9>);
  const ClockReading time{days.value, static_cast<u32>(nanoseconds.value / billion),
                          static_cast<u32>(nanoseconds.value % billion),
                          static_cast<i32>(offset.value)};
  const CalendarDay date = calendar_day(days.value);
  const auto* items = reinterpret_cast<const TimeItem*>(format.value.bytes);
  return build(arena, days.valid && nanoseconds.valid, [&](Builder& out) {
    HR_NO_UNROLL
    for (u32 i = 0; i < format.value.size / sizeof(TimeItem); ++i)
      add_time_item(out, items[i], time, date);
  });
}

}  // namespace headrace::row
