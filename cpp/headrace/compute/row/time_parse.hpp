// strptime, as Polars does it: first with fields of fixed widths, if the format allows that, and
// then as the chrono library does. The translator admits each field at most once.
#pragma once

#include "headrace/compute/row/calendar.hpp"
#include "headrace/compute/row/time_format.hpp"

namespace headrace::row {

// The `option` of the item that opens each of a literal's alternative formats.
enum TimeParsing : u8 {
  tries_fixed_widths = 1,
  searches_text = 2,
  gives_days = 4,
  gives_time_of_day = 8,
  applies_offset = 16,
  has_all_parts = 32,  // Otherwise only fixed widths can succeed.
};

class TimeReader {
 public:
  static constexpr u8 opens_format = '|';

  HR_DEVICE TimeReader(Text text, u32 at) : text_(text), at_(at) {}

  [[nodiscard]] HR_DEVICE bool is_at_end() const { return at_ == text_.size; }

  HR_DEVICE bool read_fixed(TimeItem item, bool is_first) {
    switch (item.code) {
      case 'Y': {
        const bool has_sign = is_first && take('-');
        const bool negative = take('-');
        const bool found = number(year_, 4 - u32{negative}, 4 - u32{negative});
        if (has_sign != negative) year_ = -year_;
        return found;
      }
      case 'y': {  // Whatever follows the first digit passes.
        const u32 end = at_ + 2;
        const bool negative = take('-');
        if (end > text_.size || !number(year_, 1, end - at_)) return false;
        year_ = negative ? 2000 - year_ : year_ + (year_ < 70 ? 2000 : 1900);
        at_ = end;
        return true;
      }
      case 'b':
      case 'B': return name(month_, 0, 12, item.code == 'B', true);
      case 'm': return number(month_, 2, 2);
      case 'd': return number(day_, 2, 2);
      case 'H': return number(hour_, 2, 2) && hour_ < 24;
      case 'M': return number(minute_, 2, 2) && minute_ < 60;
      case 'S': return number(second_, 2, 2) && second_ < 60;
      case TimeItem::fraction: return fraction(item.option, item.option);
      default: return take(item.option);
    }
  }

  HR_DEVICE bool read(TimeItem item) {
    switch (item.code) {
      case TimeItem::literal: return take(item.option);
      case TimeItem::space: skip_spaces(); return true;
      case TimeItem::fraction: return fraction(item.option, item.option);
      case TimeItem::dotted_fraction:
        if (!take('.')) return true;
        return item.option == 0 ? fraction(1, no_position) : fraction(item.option, item.option);
      case TimeItem::offset: return offset(item.option);
      case 'T': return take('T') || take('t') || take(' ');
      case 'Z':
        while (!is_at_end() && !is_white_space(code_point_at(text_, at_)))
          at_ = character_after(text_, at_);
        return true;
      case 'b':
      case 'B': return name(month_, 0, 12, item.code == 'B', false);
      case 'a':
      case 'A': return name(weekday_, first_weekday_name, 7, item.code == 'A', false);
      case 'p':
      case 'P':
        if (take_letters("pm", 2)) half_day_ = 12;
        return half_day_ != 0 || take_letters("am", 2);
      default: skip_spaces(); return read_number(item.code);
    }
  }

  // In units of 10^-digits seconds, which wrap, or in days.
  [[nodiscard]] HR_DEVICE_NOINLINE Value<i64> moment(u32 parsing, u32 digits) const {
    constexpr i64 day_length = 86'400;
    i64 seconds = ((hour_ + half_day_) * 3600) + (minute_ * 60) + second_;
    if ((parsing & gives_time_of_day) != 0) {
      if (seconds >= day_length) return {};
    } else {
      const Value<i64> date = days();
      if (!date.valid || (parsing & gives_days) != 0) return date;
      const i64 shift = (parsing & applies_offset) != 0 ? offset_ : 0;
      seconds = timestamp_ >= 0 ? timestamp_ : seconds + (date.value * day_length) - shift;
      const Value<i64> utc_days{floor_quotient(seconds, day_length), true};
      if (magnitude(shift) >= day_length || !in_calendar<bool>(utc_days).value) return {};
    }
    const u32 step = nanoseconds_in_digit(digits);
    return {static_cast<i64>((wrapping(seconds) * (1'000'000'000 / step)) + (nanosecond_ / step)),
            true};
  }

 private:
  [[nodiscard]] HR_DEVICE Value<i64> days() const {
    if (year_ < first_calendar_year || year_ > last_calendar_year || month_ < 1 || month_ > 12)
      return {};
    const auto year = static_cast<i32>(year_);
    const auto month = static_cast<i32>(month_);
    const i64 days = days_since_1970(year, month, 1) + day_ - 1;
    const i64 length = is_ordinal_ ? 365 + int{is_leap(year)} : month_length(year, month);
    return {days,
            day_ >= 1 && day_ <= length && (weekday_ == 0 || weekday_ == day_of_week(days) + 1)};
  }

  HR_DEVICE bool read_number(u8 code) {
    switch (code) {
      case 'Y': {
        const bool negative = take('-');
        const bool found = number(year_, 1, negative || take('+') ? no_position : 4);
        if (negative) year_ = -year_;
        return found && year_ == static_cast<i32>(year_);
      }
      case 'y':
        if (!number(year_, 1, 2)) return false;
        year_ += year_ < 70 ? 2000 : 1900;
        return true;
      case 'm': return number_within(month_, 2, 1, 12);
      case 'd': return number_within(day_, 2, 1, 31);
      case 'j': is_ordinal_ = true; return number_within(day_, 3, 1, 366);
      case 'u': return number_within(weekday_, 1, 1, 7);
      case 'w':
        if (!number_within(weekday_, 1, 0, 6)) return false;
        if (weekday_ == 0) weekday_ = 7;
        return true;
      case 'H': return number_within(hour_, 2, 0, 23);
      case 'I':
        if (!number_within(hour_, 2, 1, 12)) return false;
        hour_ %= 12;
        return true;
      case 'M': return number_within(minute_, 2, 0, 59);
      case 'S': return number_within(second_, 2, 0, 60);
      case 'f': return number(nanosecond_, 1, 9);
      default: return number(timestamp_, 1, no_position);
    }
  }

  HR_DEVICE bool take(u8 byte) {
    const bool found = !is_at_end() && text_.bytes[at_] == byte;
    at_ += u32{found};
    return found;
  }

  HR_DEVICE bool take_letters(const char* letters, u32 size) {
    const bool found = has_letters_at(text_, at_, letters, size);
    at_ += found ? size : 0;
    return found;
  }

  HR_DEVICE_NOINLINE void skip_spaces() {
    while (!is_at_end() && is_white_space(code_point_at(text_, at_)))
      at_ = character_after(text_, at_);
  }

  HR_DEVICE_NOINLINE bool number(i64& value, u32 fewest_digits, u32 most_digits) {
    constexpr i64 out_of_every_range = i64{1} << 56;
    const u32 start = at_;
    value = 0;
    HR_NO_UNROLL
    for (; at_ - start < most_digits && !is_at_end() && is_ascii_digit(text_.bytes[at_]); ++at_) {
      value = lesser((10 * value) + (text_.bytes[at_] - '0'), out_of_every_range);
    }
    return at_ - start >= fewest_digits;
  }

  HR_DEVICE bool number_within(i64& value, u32 most_digits, i64 least, i64 greatest) {
    return number(value, 1, most_digits) && value >= least && value <= greatest;
  }

  HR_DEVICE_NOINLINE bool fraction(u32 fewest_digits, u32 most_digits) {
    const u32 start = at_;
    if (!number(nanosecond_, fewest_digits, lesser(most_digits, 9U))) return false;
    nanosecond_ *= nanoseconds_in_digit(at_ - start);
    i64 ignored = 0;
    return most_digits <= 9 || number(ignored, 0, most_digits);
  }

  // Three letters, or perhaps the whole name. They count from 1.
  HR_DEVICE_NOINLINE bool name(i64& value, u32 first, u32 count, bool may_be_whole,
                               bool minds_case) {
    HR_NO_UNROLL
    for (u32 i = 0; i < count; ++i) {
      const Text whole = calendar_name(first + i);
      u32 same = 0;
      const u32 blind = minds_case ? 0 : 0x20;
      while (same < lesser(whole.size, text_.size - at_) &&
             (text_.bytes[at_ + same] | blind) == (whole.bytes[same] | blind))
        ++same;
      if (same < 3) continue;
      at_ += may_be_whole && same == whole.size ? same : 3;
      value = i + 1;
      return true;
    }
    return false;
  }

  // The form '#' may be "Z" or lack minutes, and '+' may be "Z" or "UTC".
  HR_DEVICE bool offset(u8 form) {
    constexpr u32 minus_sign = 0x2212;
    skip_spaces();
    if (form == '+' && take_letters("utc", 3)) return true;
    if ((form == '#' || form == '+') && take_letters("z", 1)) return true;
    const u32 sign = is_at_end() ? 0 : code_point_at(text_, at_);
    if (sign != '+' && sign != '-' && sign != minus_sign) return false;
    at_ = character_after(text_, at_);
    i64 hours = 0;
    i64 minutes = 0;
    if (!number(hours, 2, 2)) return false;
    skip_spaces();
    while (take(':')) skip_spaces();
    if ((form != '#' || !is_at_end()) && (!number(minutes, 2, 2) || minutes > 59)) return false;
    offset_ = ((hours * 3600) + (minutes * 60)) * (sign == '+' ? 1 : -1);
    return true;
  }

  Text text_;
  u32 at_;
  bool is_ordinal_ = false;
  i64 year_ = 1;
  i64 month_ = 1;
  i64 day_ = 1;
  i64 weekday_ = 0;
  i64 half_day_ = 0;
  i64 hour_ = 0;
  i64 minute_ = 0;
  i64 second_ = 0;
  i64 nanosecond_ = 0;
  i64 offset_ = 0;
  i64 timestamp_ = -1;
};

HR_DEVICE Value<i64> parse_in_format(Text text, const TimeItem* items, u32 count, u32 parsing,
                                     u32 digits) {
  if ((parsing & tries_fixed_widths) != 0) {
    TimeReader reader(text, 0);
    u32 done = 0;
    while (done < count && reader.read_fixed(items[done], done == 0)) ++done;
    const Value<i64> result = reader.moment(parsing, digits);
    if (done == count && reader.is_at_end() && result.valid) return result;
  }
  const bool searches = (parsing & searches_text) != 0;
  const u32 starts =
      (parsing & has_all_parts) == 0 ? 0 : lesser(text.size, searches ? no_position : 1);
  for (u32 start = 0; start < starts; start = character_after(text, start)) {
    TimeReader reader(text, start);
    u32 done = 0;
    while (done < count && reader.read(items[done])) ++done;
    if (done < count || (!searches && !reader.is_at_end())) continue;
    const Value<i64> result = reader.moment(parsing, digits);
    if (result.valid) return result;
  }
  return {};
}

HR_DEVICE_NOINLINE Value<i64> parse_in_any_format(Text text, Text formats, u32 digits) {
  const auto* items = reinterpret_cast<const TimeItem*>(formats.bytes);
  const u32 count = formats.size / sizeof(TimeItem);
  Value<i64> result{};
  for (u32 first = 0, end = 0; first < count && !result.valid; first = end) {
    for (++end; end < count && items[end].code != TimeReader::opens_format;) ++end;
    result = parse_in_format(text, items + first + 1, end - first - 1, items[first].option, digits);
  }
  return result;
}

template <class Integer, int digits>
HR_DEVICE Value<Integer> parse_time(Value<Text> a, Value<Text> formats) {
  if (!a.valid) return {};
  const Value<i64> result = parse_in_any_format(a.value, formats.value, digits);
  return {static_cast<Integer>(result.value), result.valid};
}

}  // namespace headrace::row
