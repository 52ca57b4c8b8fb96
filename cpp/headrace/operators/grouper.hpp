// One group-by table, which stays within an allowance. It takes only as many rows at a time as
// would fit if each were a new group, so a kernel never runs out of room for good.
#pragma once

#include <optional>
#include <vector>

#include "headrace/compute/group_table.hpp"
#include "headrace/operators/allowance.hpp"
#include "headrace/operators/steps.hpp"

namespace headrace {

class Grouper {
 public:
  Grouper(Context& context, Workspace& workspace, Allowance& allowance,
          const Aggregation& aggregation);

  Task<> start();
  // Sizes the next table for groups with this many bytes of strings, as far as they fit. Unless it
  // `may_fill`, it outgrows the allowance instead.
  void expect_groups(u64 groups, std::size_t string_bytes, bool may_fill);

  // Returns how many of the first rows it took. If that is not all, the table is full.
  Task<i64> add(const Chunk& chunk);
  // Instead of `add`, where it can: takes the whole chunk, and does not wait for the kernel.
  // Nothing else may follow but more of these, until `catch_up` has returned the rows that found no
  // room.
  [[nodiscard]] bool can_queue(const Chunk& chunk) const;
  Task<> queue(Chunk chunk);
  [[nodiscard]] bool has_queued_enough() const;
  Task<std::vector<Chunk>> catch_up();

  [[nodiscard]] u64 groups() const { return status_.groups; }
  // Whether any row has passed the filters since the table was last emptied.
  [[nodiscard]] bool has_rows() const { return status_.kept_rows > 0; }
  [[nodiscard]] std::size_t bytes() const { return bytes_with(slots()); }
  [[nodiscard]] bool holds_strings() const { return table_.code().holds_strings; }

  // Gives the groups away in chunks, and frees the table.
  Task<> drain(GroupOutput output, const ChunkSink& sink);
  // Instead of `add`, while the table is empty: gives each row away as a partial group of its own.
  Task<> bypass(const Chunk& chunk, const ChunkSink& sink);

 private:
  struct Queued {
    Chunk chunk;
    GroupPass pass;
  };

  [[nodiscard]] u64 slots() const { return table_.capacity() + table_.run_slots(); }
  [[nodiscard]] u64 table_groups() const { return status_.groups - status_.groups_in_runs; }
  [[nodiscard]] std::size_t bytes_with(u64 slots) const;

  // These are in grouper_growth.cpp.
  void plan_table(u64 capacity, std::size_t string_bytes);
  i64 make_room(i64 rows);
  Task<> resize(TableShape shape);
  std::optional<TableShape> affordable_shape(u64 groups, bool may_be_direct);
  Task<> grow_ahead(i64 rows);
  Task<> grow_for_deferred(const GroupStatus& before);
  Task<Stretches> follow_runs(const Chunk& chunk, std::optional<KeyRuns>& runs);
  bool can_follow(const Stretches& stretches);

  [[nodiscard]] i64 most_string_copies(const Chunk& chunk) const;
  void hold_what_is_used();
  Task<Chunk> deferred_rows(const Queued& queued);
  Task<> accumulate(const Chunk& chunk);
  Task<> own_keys();
  Task<u64> reserve_heap(const StringPlan& plan);
  Task<> settle(const Chunk& chunk);
  Task<> store_replaced(const Buffer& replaced);
  Task<> compact_heaps();
  const GroupCode& code_for(GroupOutput output);

  Context& context_;
  Workspace& workspace_;
  Allowance& allowance_;
  const Aggregation& aggregation_;
  GroupTable table_;
  std::optional<GroupCode> partials_;
  bool may_fill_;
  bool is_overdrawn_ = false;  // Strings have taken it past the allowance.
  u64 planned_capacity_ = 0;   // For when there is no table.
  u64 assured_capacity_ = 0;   // What it may grow to for the present rows.
  double groups_per_row_ = 0;  // How many new ones to expect.
  bool may_follow_runs_;
  std::optional<SeparateRanges> sorted_ranges_;  // Set while runs are followed.
  std::vector<Queued> queued_;
  GroupStatus status_{};
};

}  // namespace headrace
