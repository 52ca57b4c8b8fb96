// One pass of a join: indexes build rows that fit on the device, and streams probe rows past them.
// The result's columns are selections of both sides', so the next operator does the gathering.
#pragma once

#include <array>
#include <atomic>
#include <functional>
#include <map>
#include <memory>
#include <optional>

#include "headrace/compute/join_table.hpp"
#include "headrace/operators/join_input.hpp"
#include "headrace/operators/steps.hpp"

namespace headrace {

// What all passes of a join share. A side is 0 for the left input and 1 for the right.
struct JoinWork {
  Context& context;
  Join join;
  std::array<std::vector<DataType>, 2> types;
  ChunkSink sink;
  const Channel& output;  // Only to see whether the result is still wanted.

  [[nodiscard]] const Join::Input& role(std::size_t side) const { return join.input(side); }
  [[nodiscard]] bool filters_left_rows() const {
    return join.kind == Join::Kind::semi || join.kind == Join::Kind::anti;
  }
  [[nodiscard]] bool keeps_unmatched(std::size_t side) const { return join.keeps_unmatched(side); }
  // The most that a build row takes besides its values, at any moment of a pass.
  [[nodiscard]] std::size_t index_bytes_per_row() const;
};

// Nothing means that there are no more rows.
using ChunkSource = std::function<Task<std::optional<Chunk>>(Workspace&)>;

// Returns whether keys repeat, unless the input forbids that.
Task<bool> index_keys(Context& context, Workspace& workspace, JoinTable& table,
                      const Join::Input& role);

class JoinPass {
 public:
  // With `is_block`, other passes have more build rows that the same probe rows may match. So
  // unmatched probe rows yield nothing.
  JoinPass(const JoinWork& work, std::size_t build_side, bool is_block = false);

  // Also sends the join's filters. A faster table or an exact filter may take `spare_bytes` more.
  Task<> build(Workspace& workspace, RowStore rows, std::size_t spare_bytes,
               const std::vector<FilterTarget>& filter_targets);
  // What it holds once it is built.
  [[nodiscard]] std::size_t bytes() const { return bytes_; }

  Task<> probe(Workspace& workspace, const ChunkSource& source, int workers);
  // Those of these probe rows that match no build row.
  Task<RowStore> unmatched(Workspace& workspace, RowStore rows);

 private:
  [[nodiscard]] JoinTable::Use table_use() const;
  [[nodiscard]] i64 rows_per_result(const Chunk& probe_outputs) const;
  Task<> make_filters(Workspace& workspace, const Chunk& keys, const KeyRanges& ranges,
                      const std::vector<FilterTarget>& targets, std::size_t spare_bytes);
  [[nodiscard]] KeyTests tests_for(const Chunk& chunk) const;
  Task<> probe_chunks(const ChunkSource& source);
  Task<> probe_chunk(Workspace& workspace, Chunk chunk);
  Task<Chunk> probe_once(Workspace& workspace, Chunk chunk);
  Task<Chunk> without_unmatched(Workspace& workspace, Chunk chunk);
  Task<> probe_and_expand(Workspace& workspace, Chunk chunk);
  [[nodiscard]] Chunk side_by_side(i64 rows, Chunk probe_part, Chunk build_part) const;
  Task<Chunk> matched_rows(Workspace& workspace, Chunk probe_outputs, Matches matches, i64 first,
                           i64 count);
  Task<> send_build_rows(Workspace& workspace);
  Task<Chunk> result_of(Workspace& workspace, const Chunk& probe_outputs, RowPairs rows, i64 count,
                        bool probe_has_no_rows);

  const JoinWork& work_;
  Context& context_;
  std::size_t build_side_;
  std::size_t probe_side_;
  bool is_block_;
  std::size_t bytes_ = 0;
  std::size_t result_row_bytes_;
  Chunk build_outputs_;
  std::unique_ptr<JoinTable> table_;
  std::map<int, std::shared_ptr<JoinFilter>> filters_;  // By key.
  // Whether the latest chunk lost few rows, so that a test before the search would be in vain.
  std::atomic<bool> most_rows_match_ = false;
  std::atomic<bool> results_are_large_ = false;
};

}  // namespace headrace
