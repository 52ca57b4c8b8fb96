// A program over chunks: which rows pass its filters, and then its outputs for just those rows.
// An output that is only an input column is never touched by generated code: it is shared,
// under a selection if rows were dropped.
#pragma once

#include <string>
#include <vector>

#include "headrace/compute/program.hpp"
#include "headrace/compute/row_code.hpp"

namespace headrace {

struct ProjectionStatus {
  u64 kept_rows;
  u32 fault;
};

class Projection {
 public:
  explicit Projection(const Program& program);

  // Empty if the program only rearranges columns.
  [[nodiscard]] const std::string& source() const { return source_; }
  [[nodiscard]] bool filters() const { return filters_; }
  // Call once with the compiled source, and finish the stream.
  void prepare(Workspace& workspace, const Module& module);

  // `scratch` is this many zeroed bytes. It starts with a ProjectionStatus, which `check` must see
  // after the steps below have run.
  [[nodiscard]] std::size_t scratch_bytes(const Chunk& chunk) const;
  static std::size_t select_reservation(i64 rows);
  // The rows that pass, of which only the first `kept_rows` are set. The chunk is not empty.
  Buffer select(Workspace& workspace, const Chunk& chunk, const Buffer& scratch) const;
  // With an empty `selection`, `rows` is all of the chunk.
  [[nodiscard]] std::size_t project_reservation(const Chunk& chunk, i64 rows) const;
  Chunk project(Workspace& workspace, const Chunk& chunk, const Buffer& selection, i64 rows,
                const Buffer& scratch) const;
  void check(const ProjectionStatus& status) const { computing_.check(status.fault); }

  // The outputs that are input columns, which is all of them if there is no source.
  [[nodiscard]] Chunk rearrange(const Chunk& chunk) const;

 private:
  Program program_;
  bool filters_;
  std::vector<int> computed_;
  bool computes_;
  RowCode filtering_;
  RowCode computing_;
  std::string source_;
  KernelCode mark_kept_rows_{};
  KernelCode compute_columns_{};
};

}  // namespace headrace
