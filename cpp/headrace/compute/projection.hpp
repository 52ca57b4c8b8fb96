// A program over chunks: which rows pass its filters, and then its outputs for just those rows.
// An output that is only an input column is never touched by generated code: it is shared,
// under a selection if rows were dropped.
#pragma once

#include <string>
#include <vector>

#include "headrace/compute/marked_rows.hpp"
#include "headrace/compute/program.hpp"
#include "headrace/compute/row_code.hpp"

namespace headrace {

class Projection {
 public:
  // What the kernels leave at the start of their scratch.
  struct Status {
    u32 fault;
    row::ArenaUse filtering;
    row::ArenaUse computing;
  };

  explicit Projection(const Program& program);

  // Empty if the program only rearranges columns.
  [[nodiscard]] const std::string& source() const { return source_; }
  [[nodiscard]] bool filters() const { return filters_; }
  // Call once with the compiled source, and finish the stream.
  void prepare(Workspace& workspace, const Module& module);

  // `scratch` is this many zeroed bytes. If the program `may_fail`, `check` must see its fault
  // after the steps below have run. If it `makes_bytes`, each step may use all of `arena`, and
  // nothing that a step did counts if it requested more.
  [[nodiscard]] std::size_t scratch_bytes(const Chunk& chunk) const;
  MarkedRows mark_kept_rows(Workspace& workspace, const Chunk& chunk, const Buffer& scratch,
                            const Buffer& arena = {}) const;
  // These take the rows that were kept.
  [[nodiscard]] std::size_t project_reservation(i64 rows) const;
  Chunk project(Workspace& workspace, const Chunk& chunk, const Buffer& scratch,
                const Buffer& arena = {}) const;
  [[nodiscard]] bool computes() const { return computes_; }
  [[nodiscard]] bool may_fail() const { return may_fail_; }
  [[nodiscard]] bool makes_bytes() const {
    return filtering_.makes_bytes() || computing_.makes_bytes();
  }
  void check(u32 fault) const { computing_.check(fault); }

  // The outputs that are input columns, which is all of them if there is no source.
  [[nodiscard]] Chunk rearrange(const Chunk& chunk) const;

 private:
  Program program_;
  bool filters_;
  std::vector<int> computed_;
  bool computes_;
  bool may_fail_;
  RowCode filtering_;
  RowCode computing_;
  std::string source_;
  KernelCode mark_kept_rows_{};
  KernelCode compute_columns_{};
};

}  // namespace headrace
