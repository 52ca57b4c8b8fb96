#include "headrace/compute/projection.hpp"

#include <algorithm>
#include <cstddef>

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

const u8* memos_in(const Buffer& scratch, std::size_t offset) {
  return scratch.empty() ? nullptr : scratch.data() + offset;
}

generated::InputsHeader header_for(const Buffer& scratch, const Buffer& arena, std::size_t use) {
  generated::InputsHeader header{scratch.as<u32>(), 0};
  if (!arena.empty()) {
    header.arena = {arena.data(), arena.size(),
                    reinterpret_cast<row::ArenaUse*>(scratch.data() + use)};
  }
  return header;
}

}  // namespace

Projection::Projection(const Program& program)
    : program_(program),
      filters_(program.filters()),
      computed_(computed_outputs(program)),
      computes_(!computed_.empty() || !late_effects(program).empty()),
      may_fail_(std::ranges::any_of(
          program.instructions,
          [](const Instruction& instruction) { return instruction.failure.has_value(); })),
      filtering_(program, {}, effects_of(program, 0, end_of_filters(program))),
      computing_(program, computed_, late_effects(program)) {
  if (!filters_ && !computes_) return;
  filtering_.check_fits(0);
  computing_.check_fits(computed_.size());
  if (filters_) {
    source_ += filtering_.source("Filtering") +
               "HR_EXPORT HR_MAP_ENTRY(mark_kept_rows, MarkKeptRows<Filtering>)\n";
  }
  if (computes_) {
    source_ += computing_.source("Computing") + writer_source(computed_.size()) +
               "using Compute = ComputeColumns<Computing, Writer>;\n"
               "HR_EXPORT HR_MAP_ENTRY(compute_columns, Compute)\n";
  }
  source_ = with_prelude("headrace/compute/generated/projection.hpp", source_);
}

void Projection::prepare(Workspace& workspace, const Module& module) {
  if (filters_) mark_kept_rows_ = map_kernel_of(module, "mark_kept_rows");
  if (computes_) compute_columns_ = map_kernel_of(module, "compute_columns");
  filtering_.upload_literals(workspace);
  computing_.upload_literals(workspace);
}

std::size_t Projection::scratch_bytes(const Chunk& chunk) const {
  const std::size_t memos = filtering_.memo_bytes(chunk) + computing_.memo_bytes(chunk);
  return may_fail_ || makes_bytes() || memos > 0 ? sizeof(Status) + memos : 0;
}

MarkedRows Projection::mark_kept_rows(Workspace& workspace, const Chunk& chunk,
                                      const Buffer& scratch, const Buffer& arena) const {
  MarkedRows marked(workspace, chunk.rows);
  KernelArguments()
      .add(marked.marks())
      .add(filtering_.inputs(chunk, header_for(scratch, arena, offsetof(Status, filtering)),
                             memos_in(scratch, sizeof(Status))))
      .launch(workspace.stream(), mark_kept_rows_, marked.threads());
  return marked;
}

std::size_t Projection::project_reservation(i64 rows) const {
  std::size_t bytes = 0;
  for (const int output : computed_) {
    bytes += column_reservation(program_.instructions[output].type, rows);
  }
  return bytes;
}

Chunk Projection::project(Workspace& workspace, const Chunk& chunk, const Buffer& scratch,
                          const Buffer& arena) const {
  const i64 rows = chunk.rows;
  Chunk result = rearrange(chunk);
  std::vector<Column> computed;
  for (std::size_t i = 0; i < program_.outputs.size(); ++i) {
    if (program_.output(i).op == Op::column) continue;
    Column column = allocate_column(workspace, program_.output(i).type, rows, true);
    column.heaps = computing_.heaps_of(computed.size(), chunk, arena);
    result.columns.insert(result.columns.begin() + static_cast<i64>(i), column);
    computed.push_back(std::move(column));
  }
  if (computes_) {
    // Fewer rows never have more memos, so these lie clear of the filters'.
    const u8* memos = memos_in(scratch, scratch.size() - computing_.memo_bytes(chunk));
    KernelArguments()
        .add(computing_.inputs(chunk, header_for(scratch, arena, offsetof(Status, computing)),
                               memos))
        .add_outputs(computed)
        .launch(workspace.stream(), compute_columns_, rows);
  }
  return result;
}

Chunk Projection::rearrange(const Chunk& chunk) const {
  Chunk result{chunk.rows};
  for (const int output : program_.outputs) {
    const Instruction& instruction = program_.instructions[output];
    if (instruction.op == Op::column) result.columns.push_back(chunk.columns[instruction.column]);
  }
  return result;
}

}  // namespace headrace
