#include "headrace/compute/row_code.hpp"

#include <algorithm>
#include <array>
#include <span>
#include <utility>

namespace headrace {
namespace {

using Op = Instruction::Op;
using generated::Literal;

// A Binary literal may hold a table of words, such as a row::Automaton.
constexpr std::size_t literal_alignment = sizeof(u64);

const char* value_type_name(const DataType& type) {
  if (holds_views(type)) return "row::Text";
  return type.id == TypeId::decimal ? "i128" : stored_type_name(type);
}

Literal address_and_size(const Buffer& buffer, std::size_t offset, std::size_t size) {
  return {reinterpret_cast<u64>(buffer.data()) + offset, size};
}

}  // namespace

const char* stored_type_name(const DataType& type) {
  constexpr std::array names{"bool", "i8",  "i16", "i32", "i64", "i128",      "u8",
                             "u16",  "u32", "u64", "f32", "f64", "StringView"};
  return names.at(static_cast<std::size_t>(storage_of(type)));
}

std::vector<int> effects_of(const Program& program, std::size_t begin, std::size_t end) {
  std::vector<int> effects;
  for (std::size_t position = begin; position < end; ++position) {
    const Instruction& instruction = program.instructions[position];
    if (instruction.op == Op::filter || instruction.failure) {
      effects.push_back(static_cast<int>(position));
    }
  }
  return effects;
}

RowCode::RowCode(Program program, std::vector<int> results, const std::vector<int>& effects)
    : program_(std::move(program)),
      results_(std::move(results)),
      argument_index_(program_.instructions.size()) {
  std::vector<int> roots = results_;
  roots.insert(roots.end(), effects.begin(), effects.end());

  // Effects keep their order, and everything else waits until something needs it: a column that
  // only the results use is not even loaded for a row that a filter drops.
  std::vector<bool> scheduled(program_.instructions.size());
  const auto schedule = [&](const std::vector<int>& wanted) {
    const std::vector<bool> needed = needed_by(wanted);
    for (int position = 0; std::cmp_less(position, needed.size()); ++position) {
      if (needed[position] && !scheduled[position]) steps_.push_back(position);
      scheduled[position] = scheduled[position] || needed[position];
    }
  };
  std::vector<int> pending;
  for (const int effect : effects) {
    pending.push_back(effect);
    if (program_.instructions[effect].op == Op::filter) schedule(std::exchange(pending, {}));
  }
  schedule(roots);

  for (const int position : steps_) {
    const Op op = program_.instructions[position].op;
    if (op == Op::call || op == Op::filter) continue;
    std::vector<int>& arguments = op == Op::column ? columns_ : literals_;
    argument_index_[position] = static_cast<int>(arguments.size());
    arguments.push_back(position);
  }
}

std::vector<bool> RowCode::needed_by(const std::vector<int>& roots) const {
  std::vector<bool> needed(program_.instructions.size());
  for (const int root : roots) needed[root] = true;
  for (std::size_t position = needed.size(); position-- > 0;) {
    if (!needed[position]) continue;
    for (const int argument : program_.instructions[position].arguments) needed[argument] = true;
  }
  return needed;
}

std::string RowCode::expression(int position) const {
  const Instruction& instruction = program_.instructions[position];
  const char* type = value_type_name(instruction.type);
  const int index = argument_index_[position];
  if (instruction.op == Op::column) {
    return join_text("load<", type, ", ", stored_type_name(instruction.type), ">(in.columns[",
                     index, "], index)");
  }
  if (instruction.op == Op::list) return join_text("list<", type, ">(in.literals[", index, "])");
  if (instruction.op == Op::literal) {
    if (instruction.values.empty()) return join_text("row::Value<", type, ">{}");
    return join_text("literal<", type, ">(in.literals[", index, "])");
  }
  std::string call = join_text("row::", instruction.function, "<", type);
  for (const int parameter : instruction.parameters) call += join_text(", ", parameter);
  call += ">(";
  if (instruction.failure) call += join_text("row::Fault{in.header.fault, ", position + 1, "}");
  for (const int argument : instruction.arguments) {
    call += join_text(call.ends_with('(') ? "v" : ", v", argument);
  }
  call += ")";
  return instruction.type.id == TypeId::int16 ? "wrapped(" + call + ")" : call;
}

std::string RowCode::source(const std::string& name) const {
  std::string members;
  std::string outputs;
  std::string body;
  for (const int position : steps_) {
    const Instruction& instruction = program_.instructions[position];
    if (instruction.op == Op::filter) {
      const int condition = instruction.arguments[0];
      body +=
          join_text("    if (!v", condition, ".valid || !v", condition, ".value) return false;\n");
    } else {
      body += join_text("    const auto v", position, " = ", expression(position), ";\n");
    }
  }
  for (std::size_t i = 0; i < results_.size(); ++i) {
    const DataType& type = program_.instructions[results_[i]].type;
    members += join_text("    row::Value<", value_type_name(type), "> r", i, ";\n");
    body += join_text("    out.r", i, " = v", results_[i], ";\n");
    outputs +=
        join_text("  struct Output", i, " { using Stored = ", stored_type_name(type),
                  "; static HR_DEVICE auto of(const Row& row) { return row.r", i, "; } };\n");
  }
  return join_text(
      "struct ", name, " {\n  using Inputs = generated::Inputs<", columns_.size(), ", ",
      literals_.size(), ">;\n  struct Row {\n    u64 number;\n", members, "  };\n", outputs,
      "  static HR_DEVICE bool evaluate(const Inputs& in, i64 index, Row& out) {\n", body,
      "    out.number = in.header.first_row + index;\n    return true;\n  }\n};\n");
}

void RowCode::check_fits(std::size_t output_columns) const {
  const std::size_t bytes = (columns_.size() * sizeof(ColumnView)) +
                            (literals_.size() * sizeof(Literal)) +
                            (output_columns * sizeof(MutableColumnView));
  if (bytes <= max_argument_bytes) return;
  fail(ErrorKind::unsupported, "one step has ", columns_.size(), " input columns, ",
       literals_.size(), " literals and ", output_columns,
       " computed columns, which is more than one kernel can take");
}

void RowCode::upload_literals(Workspace& workspace) {
  std::string texts;
  for (const int position : literals_) {
    const Instruction& instruction = program_.instructions[position];
    if (!holds_views(instruction.type)) continue;
    for (const std::string& value : instruction.values) texts += value;
    texts.resize(round_up(texts.size(), literal_alignment));
  }
  texts_ = workspace.upload_bytes(std::as_bytes(std::span(texts)));

  // A row::Text and a Literal that points to it have the same bytes.
  std::size_t text_offset = 0;
  std::string lists;
  for (const int position : literals_) {
    const Instruction& instruction = program_.instructions[position];
    std::string elements;
    for (const std::string& value : instruction.values) {
      if (holds_views(instruction.type)) {
        const Literal text = address_and_size(texts_, text_offset, value.size());
        text_offset += value.size();
        elements.append(reinterpret_cast<const char*>(&text), sizeof(text));
      } else {
        elements += value;
      }
    }
    text_offset = round_up(text_offset, literal_alignment);
    Literal slot{};
    if (instruction.op == Op::list) {
      slot = {lists.size(), instruction.values.size()};
      lists += elements;
      lists.resize(round_up(lists.size(), sizeof(i128)));
    } else {
      elements.copy(reinterpret_cast<char*>(&slot), sizeof(slot));
    }
    literal_slots_.push_back(slot);
  }
  lists_ = workspace.upload_bytes(std::as_bytes(std::span(lists)));
  for (std::size_t i = 0; i < literals_.size(); ++i) {
    if (program_.instructions[literals_[i]].op != Op::list) continue;
    literal_slots_[i] = address_and_size(lists_, literal_slots_[i].low, literal_slots_[i].high);
  }
}

KernelArguments RowCode::inputs(const Chunk& chunk, generated::InputsHeader header) const {
  KernelArguments arguments;
  arguments.add(header);
  for (const int position : columns_) {
    arguments.add(chunk.columns[program_.instructions[position].column].view());
  }
  arguments.add(ColumnView{});
  for (const Literal& slot : literal_slots_) arguments.add(slot);
  arguments.add(Literal{});
  return arguments;
}

std::vector<Buffer> RowCode::heaps_of(std::size_t result, const Chunk& chunk) const {
  std::vector<Buffer> heaps;
  if (!holds_views(program_.instructions[results_[result]].type)) return heaps;
  if (!texts_.empty()) heaps.push_back(texts_);
  const std::vector<bool> needed = needed_by({results_[result]});
  for (const int position : columns_) {
    if (!needed[position]) continue;
    const Column& source = chunk.columns[program_.instructions[position].column];
    heaps.insert(heaps.end(), source.string_heaps().begin(), source.string_heaps().end());
  }
  return heaps;
}

void RowCode::check(u32 fault) const {
  if (fault == 0) return;
  const Failure failure = program_.instructions.at(fault - 1).failure.value_or(Failure{});
  throw Error(failure.kind, failure.message);
}

}  // namespace headrace
