// One input of a join: the rows that it has collected, followed by those still to come.
#pragma once

#include <optional>
#include <vector>

#include "headrace/compute/join.hpp"
#include "headrace/compute/join_filter.hpp"
#include "headrace/flow/channel.hpp"
#include "headrace/operators/partitions.hpp"

namespace headrace {

// A scan below an input, and the column of it from which one of the input's keys comes.
struct FilterTarget {
  int key;  // Among the join's keys.
  ScanFilters* scan;
  int column;
};

struct JoinSource {
  Channel* channel;  // Null if there is nothing more to come.
  std::vector<DataType> types;
  std::vector<FilterTarget> filter_targets{};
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
  Task<> number_rows(Workspace& workspace);

  // The next rows that are not in partitions. Several coroutines may call this at once.
  Task<std::optional<Chunk>> next(Workspace& workspace);

 private:
  Task<std::optional<Chunk>> receive(Workspace& workspace);
  Task<> add_numbers(Workspace& workspace, Chunk& chunk);

  Context& context_;
  Channel* channel_;
  RowStore stored_;
  std::optional<Partitions> partitions_;
  std::optional<u64> next_number_;
  std::size_t weight_ = 0;
};

}  // namespace headrace
