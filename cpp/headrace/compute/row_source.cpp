// The text of a RowCode. A value is computed only once something needs it: a column that only the
// results use is not even loaded for a row that a filter drops.
#include <algorithm>
#include <utility>

#include "headrace/compute/prelude.hpp"
#include "headrace/compute/row_code.hpp"

namespace headrace {
namespace {

using Op = Instruction::Op;

const char* value_type_name(const DataType& type) {
  if (holds_views(type)) return "row::Text";
  return type.id == TypeId::decimal ? "i128" : stored_type_name(type);
}

// The template argument that tells row::nested_key a type.
std::string shape_name(const DataType& type) {
  if (!is_nested(type)) return value_type_name(type);
  std::string name = type.id == TypeId::structure ? "row::StructShape<" : "row::ListShape<";
  for (const DataType& child : type.children) {
    name += join_text(name.ends_with('<') ? "" : ", ", shape_name(child));
  }
  return name + ">";
}

bool is_loop(const Instruction& instruction) { return instruction.function == "tabulate_items"; }

}  // namespace

// A loop's arguments are its count, its index and its element. All of them have a variable already,
// for which the index is null. The body computes again just what depends on the index.
std::string RowCode::loop(int position) const {
  const std::vector<int>& arguments = program_.instructions[position].arguments;
  const int index = arguments.at(1);
  const int element = arguments.at(2);
  const std::vector<bool> needed = needed_by({element});
  std::vector<bool> varies(needed.size());
  varies[index] = true;
  std::string body;
  for (int step = index + 1; step <= element; ++step) {
    const Instruction& instruction = program_.instructions[step];
    if (!needed[step] || (is_loop(instruction) && instruction.arguments.at(1) == index)) continue;
    varies[step] =
        std::ranges::any_of(instruction.arguments, [&](int each) -> bool { return varies[each]; });
    if (varies[step]) body += join_text("      const auto v", step, " = ", expression(step), ";\n");
  }
  return join_text("row::tabulate_items<row::Text>(in.header.arena, v", arguments[0],
                   ", [&](row::Value<i64> v", index, ") {\n", body, "      return v", element,
                   "; })");
}

std::string RowCode::expression(int position) const {
  const Instruction& instruction = program_.instructions[position];
  const char* type = value_type_name(instruction.type);
  const int index = facts_[position].index;
  if (instruction.op == Op::list) return join_text("list<", type, ">(in.literals[", index, "])");
  if (instruction.op == Op::literal) {
    if (instruction.values.empty()) return join_text("row::Value<", type, ">{}");
    return join_text("literal<", type, ">(in.literals[", index, "])");
  }
  if (is_loop(instruction)) return loop(position);
  std::string call = join_text("row::", instruction.function, "<", type);
  for (const int parameter : instruction.parameters) call += join_text(", ", parameter);
  if (instruction.function == "nested_key") {
    call += ", " + shape_name(program_.instructions[instruction.arguments.at(0)].type);
  }
  call += ">(";
  if (headrace::makes_bytes(instruction.function)) call += "in.header.arena";
  if (instruction.failure) {
    call += join_text(call.ends_with('(') ? "" : ", ", "row::Fault{in.header.fault, ", position + 1,
                      "}");
  }
  for (const int argument : instruction.arguments) {
    call += join_text(call.ends_with('(') ? "v" : ", v", argument);
  }
  call += ")";
  return instruction.type.id == TypeId::int16 ? "wrapped(" + call + ")" : call;
}

// One branch covers them all, so that they are in flight together.
std::string RowCode::loads(const std::vector<int>& values, const std::vector<int>& views) const {
  std::string declarations;
  std::string simple;
  std::string general;
  const auto add = [&](const char* prefix, int position, const char* type) {
    const std::string variable = join_text(prefix, position);
    const std::string arguments =
        join_text("<", type, ", ", stored_type_name(program_.instructions[position].type),
                  ">(in.columns[", facts_[position].index, "], index);\n");
    declarations += join_text("    row::Value<", type, "> ", variable, ";\n");
    simple += join_text("      ", variable, " = load_simple", arguments);
    general += join_text("      ", variable, inlines_loads() ? " = load" : " = load_out_of_line",
                         arguments);
  };
  for (const int value : values)
    add("v", value, value_type_name(program_.instructions[value].type));
  for (const int view : views) add("view", view, "StringView");
  if (declarations.empty() || !inlines_loads()) return declarations + general;
  return join_text(declarations, "    if (in.header.is_simple != 0) {\n", simple, "    } else {\n",
                   general, "    }\n");
}

std::string RowCode::remembered(int position) const {
  const Facts& facts = facts_[position];
  std::vector<bool> defined(program_.instructions.size());
  return join_text("remembered(in.columns[", facts_[facts.remembered_column].index,
                   "], in.literals[", literals_.size() + facts.index, "], index, [&] {\n",
                   statements({position}, defined, false), "    return v", position, "; })");
}

std::string RowCode::statements(const std::vector<int>& roots, std::vector<bool>& defined,
                                bool uses_memos, const std::vector<int>& views) const {
  const auto is_memo = [&](int position) {
    return uses_memos && facts_[position].remembered_column >= 0;
  };
  std::vector<int> missing;
  for (std::vector<int> pending = roots; !pending.empty();) {
    const int position = pending.back();
    pending.pop_back();
    if (defined[position]) continue;
    defined[position] = true;
    missing.push_back(position);
    const std::vector<int>& arguments = program_.instructions[position].arguments;
    if (!is_memo(position)) pending.insert(pending.end(), arguments.begin(), arguments.end());
  }
  std::ranges::sort(missing);
  std::string text;
  std::vector<int> columns;
  for (const int position : missing) {
    if (program_.instructions[position].op != Op::column) {
      text += join_text("    const auto v", position, " = ",
                        is_memo(position) ? remembered(position) : expression(position), ";\n");
    } else if (inlines_loads()) {
      columns.push_back(position);
    } else {
      text += loads({position}, {});
    }
  }
  return loads(columns, views) + text;
}

// The terms of a conjunction that read no text are tested together, so that their loads overlap.
// Each of the others then runs only for the rows that are left.
std::string RowCode::filter_statements(int condition, std::vector<bool>& defined) const {
  std::vector<std::vector<int>> rounds(1);
  std::vector<bool> seen(defined.size());
  for (std::vector<int> pending{condition}; !pending.empty();) {
    const int term = pending.back();
    pending.pop_back();
    if (seen[term]) continue;
    seen[term] = true;
    const Instruction& instruction = program_.instructions[term];
    if (!facts_[term].reads_text) {
      rounds.front().push_back(term);
    } else if (instruction.function == "both" && facts_[term].remembered_column < 0) {
      pending.insert(pending.end(), instruction.arguments.rbegin(), instruction.arguments.rend());
    } else {
      rounds.push_back({term});
    }
  }
  std::string text;
  for (const std::vector<int>& terms : rounds) {
    text += statements(terms, defined);
    for (const int term : terms)
      text += join_text("    if (!row::holds(v", term, ")) return false;\n");
  }
  return text;
}

std::string RowCode::source(const std::string& name) const {
  std::vector<bool> defined(program_.instructions.size());
  std::string passes;
  std::vector<int> pending;
  for (const int effect : effects_) {
    const Instruction& instruction = program_.instructions[effect];
    if (instruction.op == Op::filter) {
      passes += statements(std::exchange(pending, {}), defined);
      passes += filter_statements(instruction.arguments[0], defined);
    } else {
      pending.push_back(effect);
    }
  }

  defined.assign(defined.size(), false);
  pending.insert(pending.end(), results_.begin(), results_.end());
  std::string compute;
  std::vector<int> views;
  std::string members;
  std::string outputs;
  for (std::size_t i = 0; i < results_.size(); ++i) {
    const Instruction& result = program_.instructions[results_[i]];
    const char* stored_type = stored_type_name(result.type);
    members += join_text("    row::Value<", value_type_name(result.type), "> r", i, ";\n");
    compute += join_text("    out.r", i, " = v", results_[i], ";\n");
    std::string stored = join_text("as_stored<Stored>(row.r", i, ")");
    // A string column's own view saves building one from its bytes.
    if (result.op == Op::column && holds_views(result.type)) {
      members += join_text("    row::Value<StringView> view", i, ";\n");
      compute += join_text("    out.view", i, " = view", results_[i], ";\n");
      if (std::ranges::count(views, results_[i]) == 0) views.push_back(results_[i]);
      stored = join_text("row.view", i);
    }
    outputs +=
        join_text("  struct Output", i, " { using Stored = ", stored_type,
                  "; static HR_DEVICE auto of(const Row& row) { return row.r", i,
                  "; } static HR_DEVICE auto stored(const Row& row) { return ", stored, "; } };\n");
  }
  return join_text("struct ", name, " {\n  using Inputs = generated::Inputs<", columns_.size(),
                   ", ", literals_.size() + memos_.size(), ">;\n  struct Row {\n    u64 number;\n",
                   members, "  };\n", outputs,
                   "  static HR_DEVICE bool passes(const Inputs& in, i64 index) {\n", passes,
                   "    return true;\n  }\n",
                   "  static HR_DEVICE void compute(const Inputs& in, i64 index, Row& out) {\n",
                   statements(pending, defined, true, views), compute,
                   "    out.number = in.header.first_row + index;\n  }\n};\n");
}

}  // namespace headrace
