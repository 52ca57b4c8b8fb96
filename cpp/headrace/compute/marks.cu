#include "headrace/compute/marks.hpp"

#include "headrace/compute/generated/tuning.hpp"
#include "headrace/device/kernel.hpp"

namespace headrace {
namespace {

using generated::mark_threads;

// A block adds up the counts before its span, and then a thread takes a word of the span.
struct CountMarks {
  struct Args {
    generated::RowMarks marks;
    u32* ranks;  // One of these two is null.
    u32* list;
    u64* count;
  };
  using Shared = generated::MarkShared;
  static constexpr u32 threads = mark_threads;

  static HR_DEVICE void run(const Args& args, Shared& shared) {
    const generated::RowMarks& marks = args.marks;
    u32 earlier = 0;
    for (u32 i = thread_index(); i < block_index(); i += threads) earlier += marks.span_counts[i];
    if (block_index() > 0) earlier = block_exclusive_sum(earlier, shared.sums).total;

    const u32 span_words = marks.span_rows / warp_lanes;
    const u32 begin = block_index() * span_words;
    const u32 end = lesser(begin + span_words, divide_up(marks.rows, warp_lanes));
    for (u32 first = begin; first < end; first += threads) {
      const u32 index = first + thread_index();
      const u32 word = index < end ? marks.words[index] : 0;
      const BlockSum<u32> sum = block_exclusive_sum<u32>(count_ones(word), shared.sums);
      if (args.list != nullptr) {
        write_rows(args.list, index, word, earlier + sum.before);
      } else if (index < end) {
        args.ranks[index] = earlier + sum.before;
      }
      earlier += sum.total;
    }
    const bool is_last = block_index() + 1 == block_count() && thread_index() == 0;
    if (is_last && args.count != nullptr) *args.count = earlier;
  }

  // A thread writes the rows of a sparse word. The warp writes a dense one's, in a single store.
  static HR_DEVICE void write_rows(u32* list, u32 index, u32 word, u32 rank) {
    const bool is_dense = count_ones(word) > tuning::sparse_word_marks;
    for (u32 dense = ballot(is_dense); dense != 0; dense &= dense - 1) {
      const u32 lane = trailing_zeros(dense);
      const u32 bits = shuffle(word, lane);
      const u32 position = shuffle(rank, lane) + count_ones(bits & lanes_below());
      const u32 row = ((index - lane_index() + lane) * warp_lanes) + lane_index();
      if (((bits >> lane_index()) & 1) != 0) list[position] = row;
    }
    for (; !is_dense && word != 0; word &= word - 1) {
      list[rank++] = (index * warp_lanes) + trailing_zeros(word);
    }
  }
};

struct MarkNonzeroRecords {
  struct Args {
    generated::RowMarks marks;
    const u64* words;
    u64 record_words;
  };
  using Shared = generated::MarkShared;
  static constexpr u32 threads = mark_threads;

  static HR_DEVICE void run(const Args& args, Shared& shared) {
    generated::mark_span(args.marks, shared,
                         [&](u32 record) { return args.words[record * args.record_words] != 0; });
  }
};

}  // namespace

HR_BLOCK_KERNEL(count_marks, CountMarks);
HR_BLOCK_KERNEL(mark_records, MarkNonzeroRecords);

#ifndef __CUDACC__

Marks::Marks(Workspace& workspace, i64 rows) {
  const i64 spans =
      i64{workspace.device().properties().multiprocessors} * tuning::spans_per_multiprocessor;
  const i64 span_rows = greater(divide_up(rows, spans), tuning::least_span_rows);
  view_.rows = static_cast<u32>(rows);
  view_.span_rows = round_up(static_cast<u32>(span_rows), mark_threads);
  const i64 words = divide_up<i64>(rows, warp_lanes);
  memory_ = workspace.allocate_array<u32>(words + this->spans());
  view_.words = memory_.as<u32>();
  view_.span_counts = view_.words + words;
}

std::size_t Marks::reservation(i64 rows) {
  const i64 words = divide_up<i64>(rows, warp_lanes) + divide_up(rows, tuning::least_span_rows);
  return 2 * reserved_size(words * sizeof(u32));
}

Buffer Marks::list(Workspace& workspace, i64 most, u64* count) const {
  Buffer list = workspace.allocate_array<u32>(most);
  launch(workspace.stream(), count_marks, spans(), {view_, nullptr, list.as<u32>(), count});
  return list;
}

Buffer Marks::ranks(Workspace& workspace, u64* count) const {
  Buffer ranks = workspace.allocate_array<u32>(divide_up(view_.rows, warp_lanes));
  launch(workspace.stream(), count_marks, spans(), {view_, ranks.as<u32>(), nullptr, count});
  return ranks;
}

Marks mark_nonzero_records(Workspace& workspace, const u64* words, u32 record_words, i64 count) {
  Marks marks(workspace, count);
  launch(workspace.stream(), mark_records, marks.spans(), {marks.view(), words, record_words});
  return marks;
}

#endif

}  // namespace headrace
