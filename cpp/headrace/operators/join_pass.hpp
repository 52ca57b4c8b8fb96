// One pass of a join: indexes a build side that has been collected, and streams a probe side past
// it. The result's columns are selections of both sides', so the next operator does the gathering.
#pragma once

#include <atomic>
#include <optional>

#include "headrace/compute/join_table.hpp"
#include "headrace/operators/join_input.hpp"

namespace headrace {

// Numbers the chunks of all of a join's passes and workers as they are sent.
struct JoinOutput {
  Channel& channel;
  std::atomic<u64> sent = 0;
};

class JoinPass {
 public:
  JoinPass(Context& context, const Join& join, JoinInput& build, JoinInput& probe,
           JoinOutput& output);

  // Also sends the join's filters. It leaves the probe side alone, which may still be collecting.
  Task<> build(Workspace& workspace);
  Task<> probe(Workspace& workspace);

 private:
  [[nodiscard]] JoinTable::Use table_use() const;
  Task<> send_filters(Workspace& workspace, const Chunk& keys,
                      const std::vector<std::optional<KeyRange>>& ranges);
  Task<> check_probe_keys(Workspace& workspace);
  Task<> probe_chunks();
  Task<> probe_chunk(Workspace& workspace, Chunk chunk);
  Task<> send_build_rows(Workspace& workspace);
  Task<> send(Workspace& workspace, const Chunk& probe_outputs, RowPairs rows, i64 count,
              bool probe_has_no_rows);

  Context& context_;
  const Join& join_;
  JoinInput& build_;
  JoinInput& probe_;
  JoinOutput& output_;
  bool builds_left_;
  i64 chunk_rows_;
  Chunk build_outputs_;
  std::unique_ptr<JoinTable> table_;
};

}  // namespace headrace
