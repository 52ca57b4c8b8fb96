#include "headrace/io/parquet/filter_policy.hpp"

#include <algorithm>

namespace headrace::parquet {
namespace {

// A filter pays for decoding and testing its keys if it rejects one in this many of its rows.
constexpr u64 worthwhile_rejection = 4;
// The plan's own filter is faster than the scan's test, which pays only by skipping whole pages:
// one in this many bytes.
constexpr u64 worthwhile_skipping = 4;
// A second call to decompress pays for its latency if it avoids one in this many bytes.
constexpr u64 worthwhile_avoidance = 3;

constexpr u64 shortest_rest = 8;
constexpr u64 longest_rest = 64;

}  // namespace

// The test seldom pays, so even its first trial is one batch's.
FilterPolicy::FilterPolicy() : test_rest_{shortest_rest} {}

// One batch makes the new trial, while the other lanes go on without the filter.
bool FilterPolicy::Rest::is_over() {
  const bool is_over = batches_left == 0;
  batches_left = is_over ? batches : batches_left - 1;
  return is_over;
}

void FilterPolicy::Rest::note(bool has_paid) {
  batches = has_paid ? 0 : std::clamp(2 * batches, shortest_rest, longest_rest);
  batches_left = batches;
}

FilterChoice FilterPolicy::choose(std::span<const ScanFilters::Entry> arrived,
                                  const RowTest* test) {
  const std::lock_guard lock(mutex_);
  rests_.resize(std::max(rests_.size(), arrived.size()));
  FilterChoice choice{{}, {}, defers_decompression_};
  if (test != nullptr && test_rest_.is_over()) choice.test = test;
  for (std::size_t number = 0; number < arrived.size(); ++number) {
    if (!rests_[number].is_over()) continue;
    choice.filters.push_back(arrived[number]);
    choice.numbers.push_back(number);
  }
  return choice;
}

void FilterPolicy::learn(const FilterChoice& choice, const FilterOutcome& outcome) {
  const std::lock_guard lock(mutex_);
  u64 tested = outcome.rows_left_by_test;
  if (choice.test != nullptr) {
    test_rest_.note(tested < outcome.rows &&
                    outcome.avoidable_page_bytes * worthwhile_skipping >= outcome.page_bytes);
  }
  for (std::size_t i = 0; i < choice.numbers.size() && tested > 0; ++i) {
    rests_[choice.numbers[i]].note((tested - outcome.rows_left[i]) * worthwhile_rejection >=
                                   tested);
    tested = outcome.rows_left[i];
  }
  defers_decompression_ = outcome.avoidable_page_bytes * worthwhile_avoidance >= outcome.page_bytes;
}

}  // namespace headrace::parquet
