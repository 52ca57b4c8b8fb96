// What a finished build side tells the scans on the probe side about one key column. A row that a
// filter rejects can have no match. A row that it passes may still have none.
#pragma once

#include <memory>
#include <mutex>
#include <optional>
#include <utility>
#include <vector>

#include "headrace/column/column.hpp"
#include "headrace/compute/key_batch.hpp"
#include "headrace/compute/marked_rows.hpp"

namespace headrace {

// The least and greatest value of a column whose storage is an integer of up to 64 bits.
struct KeyRange {
  i128 least = 0;
  i128 greatest = 0;

  [[nodiscard]] i128 size() const { return greatest < least ? 0 : greatest - least + 1; }
};

// For a range that is not empty.
OrderedRange ordered_range(const KeyRange& range, const DataType& type);

// Immutable, complete, and usable from any stream. It rejects nulls.
class JoinFilter {
 public:
  // The range of the valid values, in pinned memory, for `range_in` once the stream has finished.
  static Buffer measure_range(Workspace& workspace, const Column& keys);
  // Nothing if the column is not of integers. Without valid values, `least` exceeds `greatest`.
  static std::optional<KeyRange> range_in(const Buffer& measured, const DataType& type);

  // An exact bitmap if the range is narrow enough, and that takes at most `spare_bytes` more than
  // the Bloom filter that it is otherwise.
  static constexpr std::size_t any_size = ~std::size_t{0};
  JoinFilter(Workspace& workspace, const Column& keys, std::optional<KeyRange> range,
             std::size_t spare_bytes = any_size);
  // Empty, for this many keys that lie in several places. Filters that were made alike merge by a
  // bitwise OR of their words, which may be taken 64 bits at a time.
  JoinFilter(Workspace& workspace, const DataType& type, i64 keys, std::optional<KeyRange> range,
             std::size_t spare_bytes);
  // Both are for the time before it is shared.
  void insert(Stream& stream, const Column& keys);
  [[nodiscard]] const Buffer& words() const { return words_; }

  static bool is_exact_for(i64 keys, const std::optional<KeyRange>& range,
                           std::size_t spare_bytes = any_size);
  static std::size_t reservation(i64 keys, std::optional<KeyRange> range,
                                 std::size_t spare_bytes = any_size);

  [[nodiscard]] const std::optional<KeyRange>& range() const { return range_; }
  [[nodiscard]] const KeyBitSet& set() const { return set_; }

  // Before it is shared: no key was null, and none came twice.
  void note_distinct_keys() { fills_range_ = range_ && range_->size() == keys_; }
  // What a column's bounds show, and a guess at the share of its rows that pass.
  [[nodiscard]] bool passes_all(const Column& column) const;
  [[nodiscard]] double likely_share(const Column& column) const;

  // Clears the byte of `keep` of each row that is rejected. The column has the keys' type.
  void reject(Stream& stream, const Column& column, u8* keep) const;

 private:
  friend class GrowingFilter;
  JoinFilter(Buffer words, const DataType& type, std::optional<KeyRange> range, bool is_exact);

  std::optional<KeyRange> range_;
  Buffer words_;
  KeyBitSet set_{};
  i64 keys_ = 0;  // Zero if they were not counted.
  bool fills_range_ = false;
};

MarkedRows mark_passing_rows(Workspace& workspace, i64 rows, const KeyTests& tests);

// A Bloom filter and a range, of keys that come a column at a time.
class GrowingFilter {
 public:
  // Zero if a filter that fits would pass too many rows to be of use.
  static std::size_t bytes_for(i64 keys, std::size_t most_bytes);
  GrowingFilter(Workspace& workspace, DataType type, std::size_t bytes);

  void add(Workspace& workspace, const Column& keys);
  // Once some keys have been added, and the stream has finished.
  [[nodiscard]] std::shared_ptr<const JoinFilter> finished() const;

 private:
  DataType type_;
  Buffer words_;
  Buffer extremes_;
  Buffer measured_;
};

// The filters that have reached one scan so far. They may arrive at any time, from any thread.
class ScanFilters {
 public:
  struct Entry {
    int column;  // In the scan's schema.
    std::shared_ptr<const JoinFilter> filter;
  };

  void add(Entry entry) {
    const std::lock_guard lock(mutex_);
    if (!closed_) entries_.push_back(std::move(entry));
  }

  // Later calls give the same entries first.
  [[nodiscard]] std::vector<Entry> arrived() const {
    const std::lock_guard lock(mutex_);
    return entries_;
  }

  // Frees the filters once the scan has ended.
  void close() {
    const std::lock_guard lock(mutex_);
    closed_ = true;
    entries_.clear();
  }

 private:
  mutable std::mutex mutex_;
  std::vector<Entry> entries_;
  bool closed_ = false;
};

}  // namespace headrace
