// Time zones. A zone is a Binary literal that holds its periods in order, so that no kernel depends
// on a zone. All times here are seconds since 1970, and `local` ones are read from a wall clock.
#pragma once

#include "headrace/compute/row/number.hpp"

namespace headrace::row {

struct ZonePeriod {
  i64 start;   // The first period has no start, and this is ignored.
  i32 offset;  // From UTC, with the saving.
  i32 saving;
};

class Zone {
 public:
  // The periods in which a clock shows a time. There are none in a gap, and two in a fold.
  struct Readings {
    const ZonePeriod* earliest = nullptr;
    const ZonePeriod* latest = nullptr;
  };

  HR_DEVICE explicit Zone(Text table)
      : periods_(reinterpret_cast<const ZonePeriod*>(table.bytes)),
        count_(table.size / sizeof(ZonePeriod)) {}

  [[nodiscard]] HR_DEVICE const ZonePeriod* at(i64 utc) const {
    const ZonePeriod* found = periods_;
    HR_NO_UNROLL
    for (u32 count = count_; count > 1; count -= count / 2) {
      if (found[count / 2].start <= utc) found += count / 2;
    }
    return found;
  }

  [[nodiscard]] HR_DEVICE Readings readings(i64 local) const {
    constexpr i64 beyond_any_offset = 86'400;
    constexpr i64 far = i64{1} << 60;
    local = lesser(greater(local, -far), far);
    const ZonePeriod* end = periods_ + count_;
    Readings found;
    HR_NO_UNROLL
    for (const ZonePeriod* period = at(local - beyond_any_offset); period != end; ++period) {
      const i64 utc = local - period->offset;
      const bool is_last = period + 1 == end;
      if ((period == periods_ || utc >= period->start) && (is_last || utc < period[1].start)) {
        if (found.earliest == nullptr) found.earliest = period;
        found.latest = period;
      }
      if (!is_last && period[1].start > local + beyond_any_offset) break;
    }
    return found;
  }

 private:
  const ZonePeriod* periods_;
  u32 count_;
};

template <class Int64>
HR_DEVICE Value<Int64> zone_offset(Value<i64> utc, Value<Text> zone) {
  return {Zone(zone.value).at(utc.value)->offset, utc.valid};
}

template <class Int64>
HR_DEVICE Value<Int64> zone_saving(Value<i64> utc, Value<Text> zone) {
  return {Zone(zone.value).at(utc.value)->saving, utc.valid};
}

// Null in a gap.
template <class Int64, int wants_latest>
HR_DEVICE Value<Int64> local_offset(Value<i64> local, Value<Text> zone) {
  const Zone::Readings found = Zone(zone.value).readings(local.value);
  if (found.earliest == nullptr) return {};
  return {(wants_latest != 0 ? found.latest : found.earliest)->offset, local.valid};
}

// What to take from a `local` time that was reached from the moment `origin`, to get UTC. A fold
// keeps the origin's saving, and a gap is crossed by the saving's size. Null if that cannot be
// done.
template <class Int64>
HR_DEVICE_NOINLINE Value<Int64> offset_after_step(Value<i64> local, Value<i64> origin,
                                                  Value<Text> table) {
  if (!local.valid || !origin.valid) return {};
  const Zone zone(table.value);
  Zone::Readings found = zone.readings(local.value);
  if (found.earliest != nullptr && found.earliest == found.latest) {
    return {found.earliest->offset, true};
  }
  const i32 saving = zone.at(origin.value)->saving;
  if (found.earliest != nullptr) {
    const ZonePeriod* period = found.earliest->saving == saving ? found.earliest : found.latest;
    return {period->offset, period->saving == saving};
  }
  i64 shift = saving;
  if (saving / 60 == 0) {
    const ZonePeriod* next = zone.readings(local.value + 3600).earliest;
    if (next == nullptr) return {};
    shift = -next->saving;
  }
  found = zone.readings(local.value + shift);
  if (found.earliest == nullptr || found.earliest != found.latest) return {};
  return {found.earliest->offset - shift, true};
}

}  // namespace headrace::row
