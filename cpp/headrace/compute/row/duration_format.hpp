// A Duration, which counts 10^digits units a second, as text.
#pragma once

#include "headrace/compute/row/number_text.hpp"

namespace headrace::row {

struct DurationParts {
  u64 wholes[4];  // Days, hours, minutes and seconds.
  u64 fraction;
};

template <int digits>
HR_DEVICE DurationParts duration_parts(i64 duration) {
  constexpr auto second = static_cast<u64>(ten_to<digits>);
  const u64 seconds = magnitude(duration) / second;
  return {{seconds / 86'400, seconds / 3600 % 24, seconds / 60 % 60, seconds % 60},
          magnitude(duration) % second};
}

HR_DEVICE void add_letters(Builder& out, const char* letters) {
  HR_NO_UNROLL
  for (; *letters != 0; ++letters) out.add(static_cast<u8>(*letters));
}

// As ISO 8601 has it: "-P1DT2H0.5S".
template <class String, int digits>
HR_DEVICE_NOINLINE Value<String> format_iso_duration(Arena arena, Value<i64> a) {
  const DurationParts parts = duration_parts<digits>(a.value);
  u64 fraction = parts.fraction;
  u32 places = digits;
  for (; places > 0 && fraction % 10 == 0; --places) fraction /= 10;
  return build(arena, a.valid, [&](Builder& out) {
    add_letters(out, a.value < 0 ? "-P" : "P");
    bool has_time = false;
    HR_NO_UNROLL
    for (int i = 0; i < 4; ++i) {
      if (parts.wholes[i] == 0 && (i < 3 || (places == 0 && a.value != 0))) continue;
      if (i > 0 && !has_time) out.add(u8{'T'});
      has_time = i > 0;
      add_digits(out, parts.wholes[i], count_digits(parts.wholes[i]));
      if (i == 3 && places > 0) {
        out.add(u8{'.'});
        add_digits(out, fraction, places);
      }
      out.add(static_cast<u8>("DHMS"[i]));
    }
  });
}

// As Polars prints it: "-1d -2h -500ms".
template <class String, int digits>
HR_DEVICE_NOINLINE Value<String> format_duration_in_parts(Arena arena, Value<i64> a) {
  const DurationParts parts = duration_parts<digits>(a.value);
  u64 fraction = parts.fraction;
  u32 places = digits;
  for (; fraction != 0 && fraction % 1000 == 0; places -= 3) fraction /= 1000;
  return build(arena, a.valid, [&](Builder& out) {
    HR_NO_UNROLL
    for (int i = 0; i < 5; ++i) {
      const u64 count = i < 4 ? parts.wholes[i] : fraction;
      if (count == 0 && (i < 4 || a.value != 0)) continue;
      if (out.size > 0) out.add(u8{' '});
      if (a.value < 0) out.add(u8{'-'});
      add_digits(out, count, count_digits(count));
      if (i < 4) {
        out.add(static_cast<u8>("dhms"[i]));
      } else {
        const char* finer = places == 6 ? "\xC2\xB5s" : "ns";
        add_letters(out, places == 3 ? "ms" : finer);
      }
    }
  });
}

}  // namespace headrace::row
