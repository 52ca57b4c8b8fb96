#include "headrace/io/parquet/filter_policy.hpp"

#include <algorithm>

namespace headrace::parquet {
namespace {

// A filter pays for decoding and testing its keys if it rejects one in this many of its rows.
constexpr u64 worthwhile_rejection = 4;
// A second call to decompress pays for its latency if it avoids one in this many bytes.
constexpr u64 worthwhile_avoidance = 3;

constexpr u64 shortest_rest = 8;
constexpr u64 longest_rest = 64;

}  // namespace

FilterChoice FilterPolicy::choose(std::span<const ScanFilters::Entry> arrived) {
  const std::lock_guard lock(mutex_);
  rests_.resize(std::max(rests_.size(), arrived.size()));
  FilterChoice choice{{}, {}, defers_decompression_};
  for (std::size_t number = 0; number < arrived.size(); ++number) {
    Rest& rest = rests_[number];
    if (rest.batches_left > 0) {
      --rest.batches_left;
      continue;
    }
    // One batch makes the new trial, while the other lanes go on without the filter.
    rest.batches_left = rest.batches;
    choice.filters.push_back(arrived[number]);
    choice.numbers.push_back(number);
  }
  return choice;
}

void FilterPolicy::learn(const FilterChoice& choice, const FilterOutcome& outcome) {
  const std::lock_guard lock(mutex_);
  u64 tested = outcome.rows;
  for (std::size_t i = 0; i < choice.numbers.size() && tested > 0; ++i) {
    Rest& rest = rests_[choice.numbers[i]];
    const bool has_paid = (tested - outcome.rows_left[i]) * worthwhile_rejection >= tested;
    rest.batches = has_paid ? 0 : std::clamp(2 * rest.batches, shortest_rest, longest_rest);
    rest.batches_left = rest.batches;
    tested = outcome.rows_left[i];
  }
  defers_decompression_ = outcome.avoidable_page_bytes * worthwhile_avoidance >= outcome.page_bytes;
}

}  // namespace headrace::parquet
