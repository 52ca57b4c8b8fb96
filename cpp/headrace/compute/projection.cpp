#include "headrace/compute/projection.hpp"

#include <algorithm>

#include "headrace/compute/gather.hpp"
#include "headrace/compute/prelude.hpp"

namespace headrace {
namespace {

using Op = Instruction::Op;

std::size_t end_of_filters(const Program& program) {
  std::size_t end = program.instructions.size();
  while (end > 0 && program.instructions[end - 1].op != Op::filter) --end;
  return end;
}

std::vector<int> late_effects(const Program& program) {
  return effects_of(program, end_of_filters(program), program.instructions.size());
}

std::vector<int> computed_outputs(const Program& program) {
  std::vector<int> computed;
  std::ranges::copy_if(program.outputs, std::back_inserter(computed),
                       [&](int output) { return program.instructions[output].op != Op::column; });
  return computed;
}

std::string writer_source(std::size_t count) {
  std::string source =
      join_text("struct Writer {\n  static constexpr int count = ", count,
                ";\n  static HR_DEVICE void write(const MutableColumnView* out, i64 index, "
                "const Computing::Row& row) {\n");
  for (std::size_t i = 0; i < count; ++i) {
    source += join_text("    store<Computing::Output", i, "::Stored>(out[", i, "], index, row.r", i,
                        ");\n");
  }
  return source + "  }\n};\n";
}

}  // namespace

Projection::Projection(const Program& program)
    : program_(program),
      filters_(program.filters()),
      computed_(computed_outputs(program)),
      computes_(!computed_.empty() || !late_effects(program).empty()),
      filtering_(program, {}, effects_of(program, 0, end_of_filters(program))),
      computing_(program, computed_, late_effects(program)) {
  if (!filters_ && !computes_) return;
  filtering_.check_fits(0);
  computing_.check_fits(computed_.size());
  static const std::string prelude = prelude_with("headrace/compute/generated/projection.hpp");
  source_ = prelude;
  if (filters_) {
    source_ += filtering_.source("Filtering") +
               "HR_EXPORT HR_MAP_ENTRY(mark_kept_rows, MarkKeptRows<Filtering>)\n";
  }
  if (computes_) {
    source_ += computing_.source("Computing") + writer_source(computed_.size()) +
               "using Compute = ComputeColumns<Computing, Writer>;\n"
               "HR_EXPORT HR_MAP_ENTRY(compute_columns, Compute)\n";
  }
}

void Projection::prepare(Workspace& workspace, const Module& module) {
  if (filters_) mark_kept_rows_ = map_kernel_of(module, "mark_kept_rows");
  if (computes_) compute_columns_ = map_kernel_of(module, "compute_columns");
  filtering_.upload_literals(workspace);
  computing_.upload_literals(workspace);
}

std::size_t Projection::select_reservation(i64 rows) {
  return reserved_size(rows) + selection_reservation(rows, rows);
}

Selection Projection::select(Workspace& workspace, const Chunk& chunk, u32* fault) const {
  const Buffer keep = workspace.allocate(chunk.rows);
  KernelArguments()
      .add(keep.data())
      .add(filtering_.inputs(chunk, {fault, 0}))
      .launch(workspace.stream(), mark_kept_rows_, chunk.rows);
  return select_marked(workspace, keep, chunk.rows);
}

std::size_t Projection::project_reservation(i64 rows, bool selected) const {
  std::size_t bytes = 0;
  for (const int output : program_.outputs) {
    const Instruction& instruction = program_.instructions[output];
    if (selected || instruction.op != Op::column)
      bytes += column_reservation(instruction.type, rows);
  }
  return bytes;
}

Chunk Projection::project(Workspace& workspace, const Chunk& chunk, const Buffer& selection,
                          i64 rows, u32* fault) const {
  Chunk result{rows};
  std::vector<Column> computed;
  for (const int output : program_.outputs) {
    const Instruction& instruction = program_.instructions[output];
    if (instruction.op == Op::column) {
      const Column& source = chunk.columns[instruction.column];
      result.columns.push_back(selection.empty() ? source
                                                 : gather(workspace, source, selection, rows));
    } else {
      Column column = allocate_column(workspace, instruction.type, rows, true);
      column.heaps = computing_.heaps_of(computed.size(), chunk);
      computed.push_back(column);
      result.columns.push_back(std::move(column));
    }
  }
  if (computes_) {
    KernelArguments()
        .add(selection.data())
        .add(computing_.inputs(chunk, {fault, 0}))
        .add_outputs(computed)
        .launch(workspace.stream(), compute_columns_, rows);
  }
  return result;
}

Chunk Projection::rearrange(const Chunk& chunk) const {
  Chunk result{chunk.rows};
  for (const int output : program_.outputs) {
    result.columns.push_back(chunk.columns[program_.instructions[output].column]);
  }
  return result;
}

}  // namespace headrace
