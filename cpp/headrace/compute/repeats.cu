#include "headrace/compute/repeats.hpp"

#include "headrace/compute/last_at_most.hpp"
#include "headrace/compute/primitives.hpp"
#include "headrace/device/kernel.hpp"

namespace headrace {
namespace {

struct RepeatSums {
  i64 rows;
  u64* repeats;
  u64* bytes;
};

// A thread takes a row, and one more takes the end.
struct WeighRepeats {
  struct Args {
    ColumnView counts;
    ColumnView text_bytes;
    u64 row_bytes;
    RepeatSums sums;
  };

  static HR_DEVICE u64 amount(const ColumnView& column, i64 row) {
    return column.is_valid(row) ? greater<i64>(column.at<i64>(row), 0) : 0;
  }

  static HR_DEVICE void run(const Args& args, i64 row) {
    const u64 count = row < args.sums.rows ? amount(args.counts, row) : 0;
    args.sums.repeats[row] = count;
    args.sums.bytes[row] = count == 0 ? 0 : count * (args.row_bytes + amount(args.text_bytes, row));
  }
};

// One thread.
struct CutRepeats {
  struct Args {
    RepeatSums sums;
    u64 begin;
    u64 bytes;
    u64* end;
  };

  static HR_DEVICE u64 bytes_of_one(const RepeatSums& sums, i64 row) {
    const u64 count = greater<u64>(sums.repeats[row + 1] - sums.repeats[row], 1);
    return greater<u64>((sums.bytes[row + 1] - sums.bytes[row]) / count, 1);
  }

  static HR_DEVICE void run(const Args& args, i64 /*thread*/) {
    const RepeatSums& sums = args.sums;
    const i64 first = last_at_most(sums.repeats, sums.rows, args.begin);
    const u64 limit = sums.bytes[first] + args.bytes +
                      ((args.begin - sums.repeats[first]) * bytes_of_one(sums, first));
    const i64 last = last_at_most(sums.bytes, sums.rows + 1, limit);
    *args.end = sums.repeats[last];
    if (last < sums.rows) *args.end += (limit - sums.bytes[last]) / bytes_of_one(sums, last);
  }
};

// A thread takes a repeat, so a long list costs no more than many short ones.
struct ListRepeats {
  struct Args {
    RepeatSums sums;
    u64 begin;
    u32* rows;
    u64* indexes;
  };

  static HR_DEVICE void run(const Args& args, i64 i) {
    const u64 repeat = args.begin + i;
    const i64 row = last_at_most(args.sums.repeats, args.sums.rows, repeat);
    args.rows[i] = static_cast<u32>(row);
    args.indexes[i] = repeat - args.sums.repeats[row];
  }
};

}  // namespace

HR_MAP_KERNEL(weigh_repeats, WeighRepeats);
HR_MAP_KERNEL(cut_repeats, CutRepeats);
HR_MAP_KERNEL(list_repeats, ListRepeats);

#ifndef __CUDACC__

Repeats::Repeats(Workspace& workspace, const Column& counts, const Column& text_bytes,
                 std::size_t row_bytes)
    : rows_(counts.size),
      repeats_before_(workspace.allocate_array<u64>(rows_ + 1)),
      bytes_before_(workspace.allocate_array<u64>(rows_ + 1)) {
  const RepeatSums sums{rows_, repeats_before_.as<u64>(), bytes_before_.as<u64>()};
  launch(workspace.stream(), weigh_repeats, rows_ + 1,
         {counts.view(), text_bytes.view(), row_bytes, sums});
  exclusive_sum(workspace, repeats_before_);
  exclusive_sum(workspace, bytes_before_);
}

std::size_t Repeats::reservation(i64 rows) { return 2 * sum_reservation(rows + 1); }

Buffer Repeats::total() const { return repeats_before_.slice(rows_ * sizeof(u64), sizeof(u64)); }

Buffer Repeats::end_of_stretch(Workspace& workspace, u64 begin, std::size_t bytes) const {
  Buffer end = workspace.allocate_array<u64>(1);
  const RepeatSums sums{rows_, repeats_before_.as<u64>(), bytes_before_.as<u64>()};
  launch(workspace.stream(), cut_repeats, 1, {sums, begin, bytes, end.as<u64>()});
  return end;
}

void Repeats::list(Stream& stream, u64 begin, i64 count, const Buffer& rows,
                   const Buffer& indexes) const {
  const RepeatSums sums{rows_, repeats_before_.as<u64>(), bytes_before_.as<u64>()};
  launch(stream, list_repeats, count, {sums, begin, rows.as<u32>(), indexes.as<u64>()});
}

#endif

}  // namespace headrace
