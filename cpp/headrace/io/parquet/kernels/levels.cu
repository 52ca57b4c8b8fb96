// Definition levels of flat columns: one bit a row, which is 0 for a null.
#include "headrace/io/parquet/kernels/hybrid.hpp"
#include "headrace/io/parquet/kernels/valid_rows.hpp"

namespace headrace::parquet {
namespace {

struct NullMarker {
  const Page& page;
  u32 nulls = 0;

  static HR_DEVICE bool fetch(u32 level) { return level != 0; }
  HR_DEVICE void put(u32 row, bool is_valid) {
    if (is_valid) return;
    ++nulls;
    if (page.validity != nullptr) page.validity[row] = 0;
    if (page.wanted_validity == nullptr) return;
    const u32 place = page.wanted.place_of(page.first_row + row);
    if (place != no_row) page.wanted_validity[place] = 0;
  }
};

// The usual page of an optional column.
HR_DEVICE bool is_one_run_of_ones(const HybridRuns& runs) {
  ByteCursor cursor{runs.bytes, runs.size};
  u64 header = 0;
  return cursor.read_varint(header) && (header & 1) == 0 && header >> 1 >= runs.skip + runs.take &&
         cursor.left() > 0 && runs.bytes[cursor.offset] == 1;
}

// A block marks its page's nulls, lists the rows of its values if it has any, and rewrites the
// page to describe those values.
struct DecodeLevels {
  using Args = PageArgs;
  static constexpr u32 threads = page_threads;
  static constexpr int min_blocks = 4;
  struct Shared {
    HybridShared hybrid;
    u32 sums[page_warps];
  };

  static HR_DEVICE bool decode(const Args& args, Page& page, Shared& shared) {
    HybridRuns runs{page.levels, page.levels_bytes, 1, page.skip, page.take};
    if (page.level_layout == Levels::prefixed) {
      if (!find_prefixed_runs(page.values, page.values_bytes, runs)) return false;
      page.values = runs.bytes + runs.size;
      page.values_bytes -= runs.size + static_cast<u32>(sizeof(u32));
    }
    u32 nulls = 0;
    if (!is_one_run_of_ones(runs)) {
      NullMarker marker{page};
      if (!decode_hybrid(runs, shared.hybrid, marker)) return false;
      page.skip = shared.hybrid.skipped_ones;
      nulls = block_exclusive_sum(marker.nulls, shared.sums).total;
    }
    if (nulls == 0) {
      page.row_of_value = nullptr;
      return true;
    }
    if (thread_index() == 0) atomic_or(&args.column_has_nulls[page.column], 1U);
    // If none were expected, the host decodes the batch again with room for them.
    if (page.validity != nullptr) {
      list_valid_rows(page.take, page.row_of_value, shared.sums,
                      [&](u32 row) { return page.validity[row]; });
    }
    page.take = page.validity != nullptr ? page.take - nulls : 0;
    return true;
  }

  static HR_DEVICE void run(const Args& args, Shared& shared) {
    Page page = args.pages[block_index()];
    if (page.level_layout == Levels::none) return;
    const bool is_well_formed = decode(args, page, shared);
    sync_block();
    if (thread_index() != 0) return;
    if (!is_well_formed) {
      report(args, page, Fault::bad_levels);
      page.take = 0;
    }
    args.pages[block_index()] = page;
  }
};

}  // namespace

HR_BLOCK_KERNEL(level_kernel, DecodeLevels);

}  // namespace headrace::parquet
