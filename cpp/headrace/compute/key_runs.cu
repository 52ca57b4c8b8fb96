#include "headrace/compute/key_runs.hpp"

#include "headrace/device/kernel.hpp"

namespace headrace {
namespace {

// A thread compares a row's key with the one before. It reads no more once it has met disorder.
struct MarkRunStarts {
  struct Args {
    generated::RowMarks marks;
    ColumnView key;
    Storage storage;
    KeySurvey* survey;
  };
  using Shared = generated::MarkShared;
  static constexpr u32 threads = generated::mark_threads;

  static HR_DEVICE void run(const Args& args, Shared& shared) {
    switch (args.storage) {
      case Storage::int32: mark<i32>(args, shared); break;
      case Storage::uint32: mark<u32>(args, shared); break;
      case Storage::int64: mark<i64>(args, shared); break;
      default: mark<u64>(args, shared);
    }
  }

  template <class T>
  static HR_DEVICE void mark(const Args& args, Shared& shared) {
    const auto ordinal = [&](u32 row) {
      return generated::ordinal_of(generated::load<T, T>(args.key, row));
    };
    bool is_sorted = true;
    generated::mark_span(args.marks, shared, [&](u32 row) {
      if (!is_sorted) return false;
      const row::Value<u64> key = ordinal(row);
      const u64 previous = ordinal(row == 0 ? 0 : row - 1).value;
      is_sorted = key.valid && previous <= key.value;
      return row == 0 || previous != key.value;
    });
    if (!is_sorted) atomic_raise(&args.survey->is_unsorted, u64{1});
    if (block_index() == 0 && thread_index() == 0) {
      args.survey->range = {ordinal(0).value, ordinal(args.marks.rows - 1).value};
    }
  }
};

}  // namespace

HR_BLOCK_KERNEL(mark_run_starts, MarkRunStarts);

#ifndef __CUDACC__

KeyRuns::KeyRuns(Workspace& workspace, const Column& key)
    : survey(workspace.allocate_zeroed(sizeof(KeySurvey))), starts(workspace, key.size) {
  auto* found = survey.as<KeySurvey>();
  launch(workspace.stream(), mark_run_starts, starts.spans(),
         {starts.view(), key.view(), storage_of(key.type), found});
  ranks = starts.ranks(workspace, &found->runs);
}

std::size_t KeyRuns::reservation(i64 rows) {
  return reserved_size(sizeof(KeySurvey)) + Marks::reservation(rows);
}

bool SeparateRanges::try_add(KeyRange range) {
  // Of those that start before this one ends, the last reaches furthest.
  auto other = greatest_by_least_.lower_bound(range.greatest);
  if (other != greatest_by_least_.begin() && (--other)->second > range.least) return false;
  u64& greatest = greatest_by_least_[range.least];
  greatest = greater(greatest, range.greatest);
  return true;
}

#endif

}  // namespace headrace
