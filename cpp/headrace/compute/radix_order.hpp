// Orders many rows stably, in rounds. A survey finds the bits of the keys that vary. A round sorts
// by the next of these, as many as fit a word, and leaves to the next only the rows that tie so far
// with a row whose keys differ. Each step only queues work.
#pragma once

#include <cstddef>
#include <deque>
#include <vector>

#include "headrace/column/column.hpp"
#include "headrace/compute/primitives.hpp"
#include "headrace/compute/sort_key.hpp"
#include "headrace/compute/sort_words.hpp"

namespace headrace {

class RadixOrder {
 public:
  // The most that it holds and reserves at once.
  static constexpr std::size_t bytes_per_row = 33;

  // The chunk must have rows, and outlive this.
  RadixOrder(Workspace& workspace, const Chunk& chunk, const std::vector<SortKey>& keys);

  // Once this is zero, `order` has the u32 row numbers in sorted order.
  [[nodiscard]] i64 unsettled_rows() const { return static_cast<i64>(rows_.size() / sizeof(u32)); }
  [[nodiscard]] const Buffer& order() const { return order_; }

  // The steps of a round. The stream must finish after `survey` and after `find_ties`. `sort`
  // returns how many of the keys' bits it has sorted by.
  void survey(Workspace& workspace);
  int sort(Workspace& workspace);
  void find_ties(Workspace& workspace);
  void keep_ties(Workspace& workspace);
  // Instead of further rounds.
  void finish_by_merging(Workspace& workspace);

  // Covers whichever step is next.
  [[nodiscard]] std::size_t reservation() const;

 private:
  [[nodiscard]] bool has_unsurveyed_words() const { return next_key_ < keys_.size(); }
  void read_survey();
  std::vector<SortField> take_fields();
  void place_rows(Workspace& workspace);

  std::vector<KeyColumn> keys_;
  std::size_t next_key_ = 0;
  u32 next_offset_ = 0;
  std::vector<SortWord> surveyed_;
  Buffer findings_;
  std::deque<SortField> fields_;  // Surveyed, and not yet sorted by.

  Buffer order_;
  // For each unsettled row: its number, its place in the order unless that is its own position,
  // and a u64 that tells its run of ties from the others.
  Buffer rows_;
  Buffer places_;
  Buffer runs_;
  int run_bits_ = 0;

  bool was_sorted_ = false;  // From `sort` to `find_ties`.
  // From `find_ties` to `keep_ties`.
  Buffer run_starts_;
  Selection ties_;
  Buffer tie_count_;
};

}  // namespace headrace
