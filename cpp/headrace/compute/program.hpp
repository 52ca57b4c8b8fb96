// Row-wise work as a list of instructions, from which kernels are generated.
// Instructions run in order, and each refers to earlier ones by position.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "headrace/column/type.hpp"
#include "headrace/device/error.hpp"

namespace headrace {

// What the query fails with if a row function raises its fault.
struct Failure {
  ErrorKind kind = ErrorKind::compute;
  std::string message;
};

struct Instruction {
  enum class Op : std::uint8_t {
    column,   // Input column number `column`.
    literal,  // `values[0]`, or null if there is none.
    list,     // All of `values`, as a row::List.
    call,     // row::function<result type, parameters...>([fault,] arguments...)
    filter,   // Drops the row unless `arguments[0]` is true. Later instructions never see it.
  };
  Op op = Op::column;
  DataType type{};
  int column = 0;
  // A String or Binary value is its bytes, a Decimal is 16 little-endian bytes, and any other value
  // is its little-endian storage. Values reach a kernel as arguments, never as source.
  std::vector<std::string> values{};
  std::string function{};
  std::vector<int> parameters{};
  std::vector<int> arguments{};
  std::optional<Failure> failure{};  // If set, the function's first argument is a row::Fault.
};

struct Program {
  std::vector<Instruction> instructions;
  std::vector<int> outputs;

  [[nodiscard]] const Instruction& output(std::size_t index) const {
    return instructions[outputs[index]];
  }
  [[nodiscard]] bool filters() const;
  [[nodiscard]] bool only_rearranges() const;
  [[nodiscard]] std::vector<DataType> output_types() const;
};

// Throws unless the program is well formed for input columns of these types.
void validate(const Program& program, const std::vector<DataType>& input);

// One program that does what `second` does to the outputs of `first`.
Program fuse(const Program& first, const Program& second);

}  // namespace headrace
