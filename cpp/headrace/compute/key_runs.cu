#include "headrace/compute/key_runs.hpp"

#include <algorithm>
#include <iterator>

#include "headrace/compute/key_batch.hpp"
#include "headrace/compute/key_columns.hpp"
#include "headrace/compute/primitives.hpp"
#include "headrace/device/kernel.hpp"

namespace headrace {
namespace {

using tuning::most_key_breaks;

struct SurveyArgs {
  RowMarks marks;
  KeyColumn key;
  u64* ranks;  // How many runs start before each word of marks.
  KeySurvey* survey;

  template <class T>
  [[nodiscard]] HR_DEVICE u64 ordinal_as(u32 row) const {
    return generated::ordinal_of(generated::load<T, T>(key.column, row)).value;
  }

  [[nodiscard]] HR_DEVICE u64 ordinal(u32 row) const {
    switch (key.storage) {
      case Storage::int32: return ordinal_as<i32>(row);
      case Storage::uint32: return ordinal_as<u32>(row);
      case Storage::int64: return ordinal_as<i64>(row);
      default: return ordinal_as<u64>(row);
    }
  }

  [[nodiscard]] HR_DEVICE u32 runs_through(u32 row) const {
    const u32 word = row / warp_lanes;
    return static_cast<u32>(ranks[word]) + count_ones(marks.words[word] << (~row % warp_lanes));
  }
};

// One thread sees how far the keys usually go over many rows. To go further in one step is a leap.
struct MeasureSteps {
  using Args = SurveyArgs;

  static HR_DEVICE void run(const Args& args, i64 /*thread*/) {
    const u32 last = args.marks.rows - 1;
    const u32 window = lesser(greater(last / tuning::key_windows, tuning::least_key_window), last);
    const auto distance = [&](u32 row) { return args.ordinal(row + window) - args.ordinal(row); };
    const u64 a = distance(0);
    const u64 b = distance((last - window) / 2);
    const u64 c = distance(last - window);
    args.survey->longest_step = greater(lesser(a, b), lesser(greater(a, b), c));
  }
};

// A thread compares a batch of keys with those before them, until there are too many breaks.
struct MarkRunStarts {
  using Args = SurveyArgs;

  static HR_DEVICE void run(const Args& args, i64 thread) {
    KeySurvey& survey = *args.survey;
    const u64 longest_step = survey.longest_step;
    bool goes_on = atomic_load(&survey.break_count) <= most_key_breaks;
    args.marks.mark(thread, [&](RowBatch batch) {
      if (!goes_on) return 0U;
      BatchKeys keys;
      BatchKeys previous;
      const u32 first_row = batch.first == 0 ? 1 : 0;
      goes_on = load_integers(args.key, batch, keys).members == batch.members;
      load_integers(args.key, {batch.first - 1, batch.members & ~first_row}, previous);
      u32 starts = 0;
      u32 breaks = 0;
      HR_UNROLL
      for (u32 i = 0; i < RowBatch::size; ++i) {
        starts |= u32{keys[i] != previous[i]} << i;
        breaks |= u32{keys[i] < previous[i] || keys[i] - previous[i] > longest_step} << i;
      }
      for (breaks &= batch.members & ~first_row; goes_on && breaks != 0; breaks &= breaks - 1) {
        const u32 position = atomic_add(&survey.break_count, 1U);
        goes_on = position < most_key_breaks;
        if (goes_on) survey.breaks[position].row = batch.row(trailing_zeros(breaks));
      }
      if (!goes_on) atomic_raise(&survey.break_count, most_key_breaks + 1);
      return (starts & batch.members) | first_row;
    });
  }
};

// A thread counts the marks of a word.
struct CountRunStarts {
  using Args = SurveyArgs;

  static HR_DEVICE void run(const Args& args, i64 word) {
    args.ranks[word] = count_ones(args.marks.words[word]);
  }
};

// A thread describes a break, and the first also the whole column.
struct FinishSurvey {
  using Args = SurveyArgs;

  static HR_DEVICE void run(const Args& args, i64 index) {
    KeySurvey& survey = *args.survey;
    if (survey.break_count > most_key_breaks) return;
    if (index < survey.break_count) {
      const u32 row = survey.breaks[index].row;
      survey.breaks[index] = {row, args.runs_through(row) - 1, args.ordinal(row - 1),
                              args.ordinal(row)};
    }
    if (index > 0) return;
    survey.runs = args.runs_through(args.marks.rows - 1);
    survey.first_key = args.ordinal(0);
    survey.last_key = args.ordinal(args.marks.rows - 1);
  }
};

// A thread rewrites a word of marks and its rank as RunSlots reads them, without the end runs.
struct LeaveOutEndRuns {
  struct Args {
    u32* starts;
    u64* ranks;
    u32 count;
    u32 end_runs[2 * (most_key_breaks + 1)];
  };

  static HR_DEVICE void run(const Args& args, i64 word) {
    const u32 starts = args.starts[word];
    const auto earlier = static_cast<u32>(args.ranks[word]);
    u32 inner = earlier;
    u32 left_out = 0;
    for (u32 i = 0; i < args.count; ++i) {
      inner -= u32{args.end_runs[i] < earlier};
      const u32 started_here = args.end_runs[i] + 1 - earlier;
      for (u32 lane = 0; started_here <= warp_lanes && lane < warp_lanes; ++lane) {
        const auto started = static_cast<u32>(count_ones(starts << (~lane % warp_lanes)));
        left_out |= u32{started == started_here} << lane;
      }
    }
    args.starts[word] = starts & ~left_out;
    args.ranks[word] = (u64{left_out} << 32) | inner;
  }
};

}  // namespace

HR_MAP_KERNEL(measure_key_steps, MeasureSteps);
HR_MAP_KERNEL(mark_run_starts, MarkRunStarts);
HR_MAP_KERNEL(count_run_starts, CountRunStarts);
HR_MAP_KERNEL(finish_key_survey, FinishSurvey);
HR_MAP_KERNEL(leave_out_end_runs, LeaveOutEndRuns);

#ifndef __CUDACC__

std::optional<Stretches> stretches_of(const KeySurvey& survey) {
  if (survey.break_count > most_key_breaks) return std::nullopt;
  std::vector<KeyBreak> breaks(survey.breaks, survey.breaks + survey.break_count);
  std::ranges::sort(breaks, {}, &KeyBreak::row);
  breaks.push_back({0, survey.runs, survey.last_key, 0});
  Stretches stretches;
  KeyBreak start{0, 0, 0, survey.first_key};
  for (const KeyBreak& end : breaks) {
    stretches.ranges.push_back({start.key, end.key_before});
    stretches.end_runs.push_back(start.run);
    if (end.run - 1 > start.run) stretches.end_runs.push_back(end.run - 1);
    start = end;
  }
  stretches.inner_runs = survey.runs - stretches.end_runs.size();
  return stretches;
}

KeyRuns::KeyRuns(Workspace& workspace, const Column& key)
    : survey_(workspace.allocate_zeroed(sizeof(KeySurvey))), starts_(workspace, key.size) {
  const i64 words = divide_up<i64>(key.size, warp_lanes);
  ranks_ = workspace.allocate_array<u64>(words);
  const SurveyArgs args{starts_.marks(), key_column(key), ranks_.as<u64>(),
                        survey_.as<KeySurvey>()};
  launch(workspace.stream(), measure_key_steps, 1, args);
  launch(workspace.stream(), mark_run_starts, starts_.threads(), args);
  launch(workspace.stream(), count_run_starts, words, args);
  exclusive_sum(workspace, ranks_);
  launch(workspace.stream(), finish_key_survey, most_key_breaks, args);
}

std::size_t KeyRuns::reservation(i64 rows) {
  return reserved_size(sizeof(KeySurvey)) + MarkedRows::reservation(rows) +
         sum_reservation(divide_up<i64>(rows, warp_lanes));
}

generated::RunSlots KeyRuns::number_inner_runs(Stream& stream, const Stretches& stretches) const {
  const RowMarks& marks = starts_.marks();
  LeaveOutEndRuns::Args args{
      marks.words, ranks_.as<u64>(), static_cast<u32>(stretches.end_runs.size()), {}};
  std::ranges::copy(stretches.end_runs, args.end_runs);
  launch(stream, leave_out_end_runs, divide_up(marks.rows, warp_lanes), args);
  return {nullptr, marks.words, ranks_.as<u64>()};
}

bool SeparateRanges::try_add(OrdinalRange range) {
  // Of those that start before this one ends, the last reaches furthest.
  const auto later = greatest_by_least_.lower_bound(range.greatest);
  if (later != greatest_by_least_.begin() && std::prev(later)->second > range.least) return false;
  u64& greatest = greatest_by_least_[range.least];
  greatest = greater(greatest, range.greatest);
  return true;
}

#endif

}  // namespace headrace
