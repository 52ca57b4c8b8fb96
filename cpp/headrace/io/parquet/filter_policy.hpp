// Decides, from what a scan's latest batches showed, how its next one uses its own test and the
// join filters. Any choice gives the query the same result. Any number of lanes may call it at
// once.
#pragma once

#include <cstddef>
#include <mutex>
#include <span>
#include <vector>

#include "headrace/compute/join_filter.hpp"
#include "headrace/io/parquet/row_test.hpp"

namespace headrace::parquet {

struct FilterChoice {
  std::vector<ScanFilters::Entry> filters;
  std::vector<std::size_t> numbers;  // Theirs, in the order of arrival.
  // The other columns are decompressed by a second call, once the survivors are known.
  bool defers_decompression = false;
  const RowTest* test = nullptr;  // It comes before the filters.
};

struct FilterOutcome {
  u64 rows = 0;
  u64 rows_left_by_test = 0;
  std::vector<u64> rows_left;  // After each filter in turn.
  u64 page_bytes = 0;
  u64 avoidable_page_bytes = 0;  // Of the other columns' pages that had no survivors.
};

class FilterPolicy {
 public:
  FilterPolicy();

  FilterChoice choose(std::span<const ScanFilters::Entry> arrived, const RowTest* test = nullptr);
  void learn(const FilterChoice& choice, const FilterOutcome& outcome);

 private:
  // A filter that rejects little is left out of some batches, and then tried again, since the keys
  // of a sorted file may fare differently further on.
  struct Rest {
    u64 batches = 0;
    u64 batches_left = 0;

    bool is_over();
    void note(bool has_paid);
  };

  std::mutex mutex_;
  Rest test_rest_;
  std::vector<Rest> rests_;
  bool defers_decompression_ = false;
};

}  // namespace headrace::parquet
