#include "headrace/io/parquet/kernels/row_set.hpp"

#include "headrace/device/atomics.hpp"

namespace headrace::parquet {
namespace {

// A thread strides over the words, and adds to the total once.
struct PackMarks {
  using Args = PackMarksArgs;

  static HR_DEVICE void run(const Args& args, i64 thread) {
    // Moves the low bit of each byte into the top byte.
    constexpr u64 gather_bits = 0x0102'0408'1020'4080;
    u32 total = 0;
    for (i64 word = thread; word < args.word_count; word += Args::most_threads) {
      const auto* marks = reinterpret_cast<const u64*>(args.marks + word * RowSet::word_rows);
      u32 bits = 0;
      HR_UNROLL
      for (u32 i = 0; i < 4; ++i) bits |= static_cast<u32>(marks[i] * gather_bits >> 56) << 8 * i;
      const auto rows = static_cast<u32>(count_ones(bits));
      args.words[word] = bits;
      args.rows_in_word[word] = rows;
      total += rows;
    }
    if (total > 0) atomic_add(args.total, total);
  }
};

struct CountRowsBefore {
  using Args = CountRowsBeforeArgs;

  static HR_DEVICE void run(const Args& args, i64 i) {
    args.counts[i] = args.set.rows_before(args.rows[i]);
  }
};

}  // namespace

HR_MAP_KERNEL(pack_marks_kernel, PackMarks);
HR_MAP_KERNEL(count_rows_before_kernel, CountRowsBefore);

}  // namespace headrace::parquet
