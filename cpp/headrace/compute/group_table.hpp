// The state of a group-by on the device, and the steps that fill and empty it. Steps only queue
// work, all on one workspace; the caller reads `status` between them and decides what comes next.
#pragma once

#include <optional>
#include <vector>

#include "headrace/compute/aggregation.hpp"
#include "headrace/compute/generated/group_cache.hpp"
#include "headrace/compute/group_code.hpp"
#include "headrace/compute/key_runs.hpp"
#include "headrace/compute/primitives.hpp"
#include "headrace/compute/replaced_strings.hpp"
#include "headrace/compute/slot_kernels.hpp"
#include "headrace/compute/table_shape.hpp"

namespace headrace {

// What a dry run found, for the real run.
struct StringPlan {
  Buffer slot_of_row{};
  Buffer offsets{};
  Buffer heap_words{};  // One u64, to read before the real run. Empty if there are no strings.
  Buffer replaced{};    // For ReplacedStrings::store, after the real run.
};

// What `accumulate` needs for one chunk, through all its retries.
struct GroupPass {
  Buffer scratch{};  // With keys, it starts with a byte for each row that is set if it is deferred.
  generated::RunSlots runs{};
};

class GroupTable {
 public:
  GroupTable(const Aggregation& aggregation, u64 hash_mask);

  [[nodiscard]] const GroupCode& code() const { return code_; }
  [[nodiscard]] const Buffer& status() const { return status_; }
  [[nodiscard]] u64 capacity() const { return capacity_; }
  [[nodiscard]] bool is_direct() const { return first_key_.has_value(); }
  // Beside the table, which has only the runs at the ends of sorted stretches.
  [[nodiscard]] u64 run_slots() const { return run_slots_; }

  [[nodiscard]] u64 first_capacity(std::size_t chunk_bytes) const;
  [[nodiscard]] std::size_t reservation(u64 capacity) const;
  [[nodiscard]] std::size_t slot_bytes() const { return code_.slot_words * sizeof(u64); }
  [[nodiscard]] std::size_t arena_bytes() const { return heap_bytes_; }
  [[nodiscard]] std::size_t heap_bytes() const { return heap_bytes_ + replaced_.bytes(); }

  void prepare(Workspace& workspace, const Module& module);
  void resize(Workspace& workspace, const TableShape& shape);
  // Moves the runs' groups into the table, which is hashed and has room for them.
  void absorb_runs(Workspace& workspace);
  // Frees every group. It needs resizing before more rows come, whose numbers go on.
  void clear(Workspace& workspace);
  // For rows that were deferred although the table has room: their hashes collide.
  void probe_further() { patience_ *= 4; }

  // `new_groups` bounds those of all passes until `end_chunk`.
  [[nodiscard]] std::size_t pass_reservation(const Chunk& chunk, u64 new_groups,
                                             u64 inner_runs) const;
  GroupPass start_pass(Workspace& workspace, const Chunk& chunk, u64 new_groups);
  // Gives a slot to each inner run. No other row may have one of their keys, until `absorb_runs`.
  void add_runs(Workspace& workspace, GroupPass& pass, const KeyRuns& runs,
                const Stretches& stretches, const GroupStatus& status);
  // If the status has deferred rows, only those are handled.
  void accumulate(Workspace& workspace, const Chunk& chunk, const GroupPass& pass,
                  const GroupStatus& status);
  void forget_deferred(Workspace& workspace);
  void check_rows(const GroupStatus& status) const { code_.rows.check(status.fault); }

  // Once no row is deferred: copies the long strings of the status's borrowing groups.
  void own_keys(Workspace& workspace, const GroupStatus& status);

  [[nodiscard]] std::size_t settling_reservation(i64 rows) const;
  StringPlan plan_settling(Workspace& workspace, const Chunk& chunk);
  void settle(Workspace& workspace, const Chunk& chunk, const StringPlan& plan, u64 heap_words);

  // From now on, strings that can be replaced go to object heaps, which are slower than the arena
  // and much smaller.
  void spare_memory() { spares_memory_ = true; }
  ReplacedStrings& replaced_strings() { return replaced_; }

  // Whether enough strings may have been replaced to pay for moving the others to a new heap.
  [[nodiscard]] bool has_wasteful_heaps() const;
  [[nodiscard]] std::size_t compacting_reservation() const;
  StringPlan plan_compacting(Workspace& workspace);
  void compact_heaps(Workspace& workspace, const StringPlan& plan, u64 heap_words);

  void end_chunk(const Chunk& chunk);
  // Before the first chunk.
  void number_rows_from(u64 first) { rows_seen_ = first; }

  // The table, and each chunk's runs.
  [[nodiscard]] std::vector<SlotArray> arrays(const GroupStatus& status) const;
  // `code` is of this table's aggregation, and `module` is compiled from it.
  Chunk emit(Workspace& workspace, const SlotArray& array, const Buffer& list, u64 first, i64 rows,
             const GroupCode& code, const Module& module);
  void check_results(const GroupStatus& status) const;
  // A partial group for each row, of which only those that pass the filters are set and `kept`.
  Chunk rows_as_groups(Workspace& workspace, const Chunk& chunk, const GroupCode& partials,
                       const Module& module, Selection& kept);

 private:
  [[nodiscard]] generated::GroupSlots slots() const;
  [[nodiscard]] KernelArguments inputs(const Chunk& chunk, const u8* memos = nullptr) const;
  [[nodiscard]] generated::CacheShape cache_shape(u64 groups) const;
  [[nodiscard]] std::size_t deferred_bytes(const Chunk& chunk) const;
  void move_in(Workspace& workspace, const Buffer& old_words);
  void clear_status(Workspace& workspace, std::size_t begin, std::size_t end);
  [[nodiscard]] std::size_t replaced_list_bytes(i64 rows) const;
  void launch_settle(Workspace& workspace, const Chunk& chunk, const StringPlan& plan, u8* heap);
  void launch_move(Workspace& workspace, const StringPlan& plan, u8* heap);

  const Aggregation& aggregation_;
  GroupCode code_;
  u64 hash_mask_;
  const Module* module_ = nullptr;
  KernelCode accumulate_{};

  Buffer status_;
  Buffer words_;
  Buffer borrowers_;
  std::optional<u64> first_key_;
  std::vector<SlotArray> runs_;  // Here `groups` counts those of all earlier arrays instead.
  u64 run_slots_ = 0;
  bool spares_memory_ = false;
  ReplacedStrings replaced_;
  std::vector<Buffer> heaps_;  // An arena for all other long strings.
  std::size_t heap_bytes_ = 0;
  std::size_t compacted_heap_bytes_ = 0;
  u64 capacity_ = 0;
  u64 patience_ = 1;
  u64 rows_seen_ = 0;
};

}  // namespace headrace
