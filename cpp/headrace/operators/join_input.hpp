// One input of a join: the rows that it has collected, followed by those still to come.
#pragma once

#include <optional>
#include <vector>

#include "headrace/compute/join.hpp"
#include "headrace/compute/join_filter.hpp"
#include "headrace/flow/channel.hpp"
#include "headrace/operators/partitions.hpp"
#include "headrace/operators/sifter.hpp"

namespace headrace {

// A place below an input, and the column there from which one of the input's keys comes.
struct FilterTarget {
  int key;  // Among the join's keys.
  int column;
  Sifter* sifter;
  ScanFilters* scan;  // Null unless the rows come straight from a file.
  bool is_direct;     // No work is done on the rows between there and the join.

  void send(const std::shared_ptr<const JoinFilter>& filter, bool is_tested_by_join) const {
    sifter->add({column, filter, is_direct && is_tested_by_join});
    if (scan != nullptr) scan->add({column, filter});
  }
};

struct JoinSource {
  Channel* channel;  // Null if there is nothing more to come.
  std::vector<DataType> types;
  // If the other input has a head start, their sifters expect a filter.
  std::vector<FilterTarget> filter_targets{};
  i64 head_start = 0;  // The rows to collect while the other input waits.
};

class JoinInput {
 public:
  JoinInput(Context& context, Channel* channel)
      : context_(context), channel_(channel), stored_(context) {}
  JoinInput(Context& context, RowStore rows)
      : context_(context), channel_(nullptr), stored_(std::move(rows)) {}

  [[nodiscard]] bool has_ended() const { return channel_ == nullptr; }
  // Grows with the cost of indexing what has been collected.
  [[nodiscard]] std::size_t collected_weight() const { return weight_; }
  [[nodiscard]] i64 collected_rows() const { return rows_; }
  // Collected rows are in one of these two.
  RowStore& stored() { return stored_; }
  std::optional<Partitions>& partitions() { return partitions_; }

  // Collects one more chunk, or finds that the input has ended.
  Task<> collect_one(Workspace& workspace);
  Task<> collect_all(Workspace& workspace);

  // Rows that are collected from now on go to these partitions. Stored ones stay where they are.
  void start_partitions(const std::vector<int>& keys, int count, int level);
  void end_partitions();
  // Gives each row a last column with its number.
  Task<> number_rows(Workspace& workspace, u64 first = 0);

  // The next rows that are not in partitions. Several coroutines may call this at once.
  Task<std::optional<Chunk>> next(Workspace& workspace);

 private:
  Task<std::optional<Chunk>> receive(Workspace& workspace);
  [[nodiscard]] bool must_detach(const Chunk& chunk) const;
  Task<> add_numbers(Workspace& workspace, Chunk& chunk);

  Context& context_;
  Channel* channel_;
  RowStore stored_;
  std::optional<Partitions> partitions_;
  std::optional<u64> next_number_;
  std::size_t weight_ = 0;
  i64 rows_ = 0;
};

}  // namespace headrace
