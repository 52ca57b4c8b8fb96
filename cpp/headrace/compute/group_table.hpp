// The state of a group-by on the device, and the steps that fill and empty it. Steps only queue
// work, all on one workspace; the caller reads `status` between them and decides what comes next.
#pragma once

#include <vector>

#include "headrace/compute/aggregation.hpp"
#include "headrace/compute/generated/group_slots.hpp"
#include "headrace/compute/group_code.hpp"
#include "headrace/compute/primitives.hpp"

namespace headrace {

using generated::GroupStatus;

// What a dry run found, for the real run.
struct StringPlan {
  Buffer slot_of_row{};
  Buffer offsets{};
  Buffer heap_words{};  // One u64, to read before the real run. Empty if there are no strings.
};

class GroupTable {
 public:
  static constexpr u64 most_capacity = generated::no_slot;

  GroupTable(const Aggregation& aggregation, u64 hash_mask);

  [[nodiscard]] const GroupCode& code() const { return code_; }
  [[nodiscard]] const Buffer& status() const { return status_; }
  [[nodiscard]] u64 capacity() const { return capacity_; }

  [[nodiscard]] u64 first_capacity(std::size_t chunk_bytes) const;
  // The present capacity, unless the table is too full.
  [[nodiscard]] u64 next_capacity(const GroupStatus& status) const;
  [[nodiscard]] std::size_t reservation(u64 capacity) const;
  [[nodiscard]] std::size_t slot_bytes() const { return code_.slot_words * sizeof(u64); }
  [[nodiscard]] std::size_t heap_bytes() const { return heap_bytes_; }

  void prepare(Workspace& workspace, const Module& module);
  void resize(Workspace& workspace, u64 capacity);
  // Frees every group. It needs resizing before more rows come, whose numbers go on.
  void clear(Workspace& workspace);
  // For rows that were deferred although the table has room: their hashes collide.
  void probe_further() { patience_ *= 4; }

  // `deferred` has a byte a row. A retry handles only the rows that it marks.
  void accumulate(Workspace& workspace, const Chunk& chunk, const Buffer& deferred, bool retry);
  void check_rows(const GroupStatus& status) const { code_.rows.check(status.fault); }

  [[nodiscard]] bool needs_settling(const GroupStatus& status) const;
  [[nodiscard]] std::size_t settling_reservation(i64 rows) const;
  StringPlan plan_settling(Workspace& workspace, const Chunk& chunk);
  void settle(Workspace& workspace, const Chunk& chunk, const StringPlan& plan, u64 heap_words);

  // Whether enough strings may have been replaced to pay for moving the others to a new heap.
  [[nodiscard]] bool has_wasteful_heaps() const;
  [[nodiscard]] std::size_t compacting_reservation() const;
  StringPlan plan_compacting(Workspace& workspace);
  void compact_heaps(Workspace& workspace, const StringPlan& plan, u64 heap_words);

  void end_chunk(const Chunk& chunk) { rows_seen_ += chunk.rows; }

  // The indexes of the slots that hold the table's groups.
  Buffer list_groups(Workspace& workspace, u64 groups);
  // `code` is of this table's aggregation, and `module` is compiled from it.
  Chunk emit(Workspace& workspace, const Buffer& slot_indexes, const GroupCode& code,
             const Module& module);
  void check_results(const GroupStatus& status) const;
  // A partial group for each row, of which only those that pass the filters are set and `kept`.
  Chunk rows_as_groups(Workspace& workspace, const Chunk& chunk, const GroupCode& partials,
                       const Module& module, Selection& kept);

 private:
  [[nodiscard]] generated::GroupSlots slots() const;
  [[nodiscard]] KernelArguments inputs(const Chunk& chunk) const;
  void clear_status(Workspace& workspace, std::size_t begin, std::size_t end);
  void launch_settle(Workspace& workspace, const Chunk& chunk, const StringPlan& plan, u8* heap);
  void launch_move(Workspace& workspace, const StringPlan& plan, u8* heap);

  const Aggregation& aggregation_;
  GroupCode code_;
  u64 hash_mask_;
  const Module* module_ = nullptr;
  KernelCode accumulate_{};

  Buffer status_;
  Buffer words_;
  std::vector<Buffer> heaps_;
  std::size_t heap_bytes_ = 0;
  std::size_t compacted_heap_bytes_ = 0;
  u64 capacity_ = 0;
  u64 patience_ = 1;
  u64 rows_seen_ = 0;
};

}  // namespace headrace
