#include "headrace/compute/program.hpp"

#include <algorithm>
#include <utility>

namespace headrace {
namespace {

using Op = Instruction::Op;

bool is_index(int index, std::size_t size) { return index >= 0 && std::cmp_less(index, size); }

// A function's name is the only text of a plan that reaches generated source.
bool is_identifier(const std::string& name) {
  return !name.empty() &&
         name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_") == std::string::npos;
}

void validate_values(const Instruction& instruction) {
  if (holds_views(instruction.type)) return;
  const std::size_t width =
      instruction.type.id == TypeId::decimal ? sizeof(i128) : width_of(instruction.type);
  for (const std::string& value : instruction.values) {
    expect(value.size() == width, "a literal has the width of its type");
  }
}

}  // namespace

bool Program::filters() const {
  return std::ranges::find(instructions, Op::filter, &Instruction::op) != instructions.end();
}

bool Program::only_rearranges() const {
  return std::ranges::all_of(instructions, [](const auto& step) { return step.op == Op::column; });
}

std::vector<DataType> Program::output_types() const {
  std::vector<DataType> types;
  types.reserve(outputs.size());
  for (const int output : outputs) types.push_back(instructions[output].type);
  return types;
}

void validate(const Program& program, const std::vector<DataType>& input) {
  const auto has_value = [&program](int position, std::size_t before) {
    return is_index(position, before) && program.instructions[position].op != Op::filter;
  };
  for (std::size_t position = 0; position < program.instructions.size(); ++position) {
    const Instruction& instruction = program.instructions[position];
    for (const int argument : instruction.arguments) {
      expect(has_value(argument, position), "an instruction uses only earlier values");
    }
    switch (instruction.op) {
      case Op::column:
        expect(is_index(instruction.column, input.size()) &&
                   input[instruction.column] == instruction.type,
               "a program reads columns that its input has");
        break;
      case Op::literal:
      case Op::list: validate_values(instruction); break;
      case Op::call: expect(is_identifier(instruction.function), "a function has a name"); break;
      case Op::filter: expect(instruction.arguments.size() == 1, "a filter has a condition"); break;
    }
  }
  for (const int output : program.outputs) {
    expect(has_value(output, program.instructions.size()), "a program's outputs are its values");
  }
}

Program fuse(const Program& first, const Program& second) {
  Program fused{first.instructions, {}};
  std::vector<int> moved_to;
  for (Instruction instruction : second.instructions) {
    if (instruction.op == Op::column) {
      moved_to.push_back(first.outputs[instruction.column]);
      continue;
    }
    for (int& argument : instruction.arguments) argument = moved_to[argument];
    moved_to.push_back(static_cast<int>(fused.instructions.size()));
    fused.instructions.push_back(std::move(instruction));
  }
  for (const int output : second.outputs) fused.outputs.push_back(moved_to[output]);
  return fused;
}

}  // namespace headrace
