// Dates and times without a given format. Polars tries a list of lenient formats. These are the
// spellings on which that list is unambiguous, and anything else with a digit is left to Polars.
#pragma once

#include "headrace/compute/row/calendar.hpp"
#include "headrace/io/text/kernels/values.hpp"

namespace headrace::text {

class MomentReader {
 public:
  HR_DEVICE explicit MomentReader(Text text) : text_(text) {}

  HR_DEVICE Parsed read(const Target& target) {
    if (target.kind == Kind::time) {
      const i64 nanoseconds = read_time();
      if (!is_done()) return failed(Fault::odd_value);
      return parsed(nanoseconds, has_seconds_ ? Seen::seconds : Seen::no_seconds);
    }
    const row::Value<i32> day = read_date();
    i64 nanoseconds = 0;
    if (target.kind == Kind::datetime && (take('T') || take(' '))) {
      nanoseconds = read_time();
      if (at_ < text_.size) nanoseconds -= read_offset();
    }
    if (!is_done()) return failed(has_digit() ? Fault::odd_value : Fault::bad_value);
    if (!day.valid) return failed(Fault::bad_value);
    if (target.kind == Kind::date) return parsed(static_cast<u32>(day.value), form_);
    i64 unit = 1;
    for (u32 digits = target.scale; digits < fraction_digits; ++digits) unit *= 10;
    const i128 units =
        (i128{day.value} * (day_length / unit)) + row::floor_quotient(nanoseconds, unit);
    return row::fits_i64(units) ? parsed(static_cast<u64>(units), form_) : failed(Fault::odd_value);
  }

 private:
  static constexpr u32 fraction_digits = 9;
  static constexpr i64 second = 1'000'000'000;
  static constexpr i64 minute = 60 * second;
  static constexpr i64 hour = 60 * minute;
  static constexpr i64 day_length = 24 * hour;

  [[nodiscard]] HR_DEVICE bool is_done() const { return is_known_ && at_ == text_.size; }
  HR_DEVICE void need(bool condition) { is_known_ = is_known_ && condition; }

  [[nodiscard]] HR_DEVICE bool has_digit() const {
    for (u32 i = 0; i < text_.size; ++i) {
      if (row::is_ascii_digit(text_.bytes[i])) return true;
    }
    return false;
  }

  HR_DEVICE bool take(u8 byte) {
    const bool is_there = at_ < text_.size && text_.bytes[at_] == byte;
    at_ += u32{is_there};
    return is_there;
  }

  HR_DEVICE i32 number(u32 least_digits, u32 most_digits) {
    i32 value = 0;
    HR_NO_UNROLL
    for (digits_ = 0;
         digits_ < most_digits && at_ < text_.size && row::is_ascii_digit(text_.bytes[at_]);
         ++digits_) {
      value = (10 * value) + (text_.bytes[at_++] - '0');
    }
    need(digits_ >= least_digits);
    return value;
  }

  HR_DEVICE i64 part_of_time(u32 least_digits, i32 count, i64 length) {
    const i32 value = number(least_digits, 2);
    need(value < count);
    is_padded_ = is_padded_ && digits_ == 2;
    return value * length;
  }

  HR_DEVICE row::Value<i32> read_date() {
    const i32 first = number(1, 4);
    const bool is_year = digits_ == 4;
    need(digits_ != 3);
    const u8 separator = at_ < text_.size ? text_.bytes[at_] : u8{0};
    need(take('-') || take('/') || take('.'));
    const auto month = static_cast<i8>(number(1, 2));
    need(take(separator));
    const i32 last = is_year ? number(1, 2) : number(4, 4);
    form_ = is_year ? Seen::year_first : Seen::day_first;
    return row::date_of_parts<i32>({is_year ? first : last, true}, {month, true},
                                   {static_cast<i8>(is_year ? last : first), true});
  }

  HR_DEVICE i64 read_time() {
    i64 time = part_of_time(1, 24, hour);
    need(take(':'));
    time += part_of_time(1, 60, minute);
    has_seconds_ = take(':');
    if (has_seconds_) time += part_of_time(1, 60, second);
    if (!has_seconds_ || !take('.')) return time;
    i64 fraction = number(1, fraction_digits);
    for (; digits_ < fraction_digits; ++digits_) fraction *= 10;
    return time + fraction;
  }

  HR_DEVICE i64 read_offset() {
    need(form_ == Seen::year_first && is_padded_);
    form_ = Seen::offset;
    if (take('Z')) return 0;
    const bool is_west = take('-');
    need(is_west || take('+'));
    i64 offset = part_of_time(2, 24, hour);
    if (take(':') || at_ < text_.size) offset += part_of_time(2, 60, minute);
    return is_west ? -offset : offset;
  }

  Text text_;
  u32 at_ = 0;
  u32 digits_ = 0;  // Of the latest number.
  u32 form_ = 0;
  bool is_known_ = true;
  bool is_padded_ = true;
  bool has_seconds_ = false;
};

HR_DEVICE_NOINLINE Parsed parse_moment(const Target& target, Text text) {
  return MomentReader(text).read(target);
}

}  // namespace headrace::text
