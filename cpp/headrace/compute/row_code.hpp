// Turns a program into the source of a `Rows` struct, and a chunk into that struct's `Inputs`.
// The source depends on types and functions alone, never on a name or a value.
#pragma once

#include <string>
#include <vector>

#include "headrace/column/column.hpp"
#include "headrace/compute/generated/inputs.hpp"
#include "headrace/compute/kernel_arguments.hpp"
#include "headrace/compute/program.hpp"
#include "headrace/memory/workspace.hpp"

namespace headrace {

// The C++ type that a column of this type stores.
const char* stored_type_name(const DataType& type);

class RowCode {
 public:
  // Evaluates `results` and `effects` (filters and fallible calls), which are positions in the
  // program, and whatever they need.
  RowCode(Program program, std::vector<int> results, const std::vector<int>& effects);

  // Declares `struct <name>`, with `Inputs`, `Row` and an `Output<i>` for each result. Its `passes`
  // runs the effects up to the last filter, and `compute` does the rest for a row that has passed.
  [[nodiscard]] std::string source(const std::string& name) const;
  // Refuses kernels whose inputs, beside this many output columns, are more than CUDA can pass.
  void check_fits(std::size_t output_columns) const;
  // Whether the inputs' header needs an arena.
  [[nodiscard]] bool makes_bytes() const { return makes_bytes_; }

  // Call once, and finish the stream before any other stream runs this code.
  void upload_literals(Workspace& workspace);
  // `memos` is null, or this many zeroed bytes where tests of dictionary entries are remembered.
  [[nodiscard]] std::size_t memo_bytes(const Chunk& chunk) const;
  [[nodiscard]] KernelArguments inputs(const Chunk& chunk, generated::InputsHeader header,
                                       const u8* memos = nullptr) const;

  // All that a text result may point into.
  [[nodiscard]] std::vector<Buffer> heaps_of(std::size_t result, const Chunk& chunk,
                                             const Buffer& arena = {}) const;
  // Throws the failure that a fault word names, if any.
  void check(u32 fault) const;

 private:
  [[nodiscard]] std::vector<bool> needed_by(const std::vector<int>& roots) const;
  [[nodiscard]] bool inlines_loads() const;
  void find_memos(const std::vector<int>& roots);
  [[nodiscard]] std::size_t memo_bytes(int memo, const Chunk& chunk) const;

  // These are in row_source.cpp. `defined` marks the positions that already have a variable.
  [[nodiscard]] std::string expression(int position) const;
  [[nodiscard]] std::string loop(int position) const;
  [[nodiscard]] std::string loads(const std::vector<int>& values,
                                  const std::vector<int>& views) const;
  [[nodiscard]] std::string remembered(int position) const;
  std::string statements(const std::vector<int>& roots, std::vector<bool>& defined,
                         bool uses_memos = true, const std::vector<int>& views = {}) const;
  std::string filter_statements(int condition, std::vector<bool>& defined) const;

  struct Facts {
    int index = 0;  // Into `columns_`, `literals_` or `memos_`.
    bool reads_text = false;
    int remembered_column = -1;  // For a memo, the position of the one column that it depends on.
  };

  Program program_;
  std::vector<int> results_;
  std::vector<int> effects_;
  std::vector<int> columns_;
  std::vector<int> literals_;
  std::vector<int> memos_;
  std::vector<Facts> facts_;  // By position.
  bool makes_bytes_ = false;

  Buffer texts_;
  Buffer lists_;
  std::vector<generated::Literal> literal_slots_;
};

// The filters and fallible calls among the instructions from `begin` up to `end`.
std::vector<int> effects_of(const Program& program, std::size_t begin, std::size_t end);

}  // namespace headrace
