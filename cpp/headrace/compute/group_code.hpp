// Lays out a group-by's slots, and generates its kernels.
#pragma once

#include <string>
#include <vector>

#include "headrace/compute/aggregation.hpp"
#include "headrace/compute/row_code.hpp"

namespace headrace {

// Of key and state together: a block's cache must hold a few groups.
inline constexpr u32 max_group_words = 1000;

// Partial groups are for merging later: see partial_aggregation.hpp. The slots are the same, and
// the only kernels are those that make partial groups.
enum class GroupOutput : u8 { results, partials };

struct GroupCode {
  explicit GroupCode(const Aggregation& aggregation, GroupOutput output = GroupOutput::results);

  RowCode rows;
  std::string source;
  // The keys, the aggregates and, to maintain order, the number of each group's first row.
  std::vector<DataType> output_types;
  // For each of those, the program's output that it equals in a group of one row, or -1.
  std::vector<int> copied_arguments;
  u32 key_words = 0;
  u32 key_strings = 0;
  u32 state_end = 0;
  u32 slot_words = 0;
  bool has_integer_key = false;  // There is one key, of 32 or 64 bits.
  bool picks_rows = false;       // Every chunk needs settling.
  u32 replaced_strings = 0;      // How many of a group's strings later rows can replace.
  bool holds_strings = false;    // Settling may need a heap.
};

}  // namespace headrace
