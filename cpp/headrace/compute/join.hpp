// What a join computes. The result has the left outputs and then the right ones. Coalescing keys,
// suffixes and further conditions are programs around it.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "headrace/column/type.hpp"
#include "headrace/compute/program.hpp"

namespace headrace {

struct Join {
  enum class Kind : std::uint8_t { inner, left, right, full, semi, anti };
  // Of a left key with a right one, in Polars' total order.
  enum class Comparison : std::uint8_t { equal, less, less_equal, greater, greater_equal };
  // Rows follow this input, with each row's matches in the other input's order. The other input's
  // unmatched rows come last, in their own order.
  enum class Order : std::uint8_t { none, left, right };

  struct Input {
    std::vector<int> keys{};     // Columns, of the same types on both sides. None for a cross join.
    std::vector<int> outputs{};  // Columns. A semi or anti join has none on the right.
    // Demands that no two rows have keys that would match each other.
    std::optional<Failure> if_keys_repeat{};
  };

  Kind kind = Kind::inner;
  Input left{};
  Input right{};
  Comparison comparison = Comparison::equal;  // Any other is for an inner join on one key.
  bool nulls_equal = false;
  Order order = Order::none;
  // Makes an inequality join a band join. It has a second key, which on one side repeats the first.
  std::optional<Comparison> second_comparison{};

  // A side is 0 for the left input and 1 for the right.
  [[nodiscard]] const Input& input(std::size_t side) const { return side == 0 ? left : right; }
  // Whether that side's rows without a match are in the result, beside nulls.
  [[nodiscard]] bool keeps_unmatched(std::size_t side) const {
    return kind == Kind::full || kind == (side == 0 ? Kind::left : Kind::right);
  }
};

// Input 0 or 1, if the join leaves no choice of build side.
std::optional<std::size_t> forced_build_side(const Join& join);

// The result's types. Throws unless the join is well formed for inputs of these types.
std::vector<DataType> checked_types(const Join& join, const std::vector<DataType>& left,
                                    const std::vector<DataType>& right);

}  // namespace headrace
