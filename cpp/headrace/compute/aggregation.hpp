// What a group-by computes. Richer aggregates, such as the mean, are composed of these.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "headrace/column/type.hpp"
#include "headrace/compute/program.hpp"

namespace headrace {

struct Aggregate {
  enum class Function : std::uint8_t {
    len,    // Rows. Takes no argument.
    count,  // Rows whose argument is not null.
    sum,    // Skips nulls, and is 0 without values. Integers wrap at the result's width.
    min,    // Skip nulls, and are null without values. NaN wins only if there is no number.
    max,
    first,  // Null if that row's argument is.
    last,
    first_valid,  // Skip nulls.
    last_valid,
    // The rest skip nulls too. Their results are never null, and have their argument's type.
    precise_sum,  // Of pairs of floats in an Int128, as row/precise.hpp makes them.
    product,      // Of Float64, or of 64-bit integers, which wrap.
    bit_or,       // Of up to 64 bits.
    bit_xor,
  };
  Function function = Function::len;
  int argument = 0;                  // Among the program's outputs.
  DataType type{};                   // Of the result.
  std::optional<Failure> failure{};  // For a Decimal sum that outgrows 38 digits.
  // The output with a partial sum's bits above the 128th. Only a merge has one, never a plan.
  std::optional<int> carry{};
};

// The result has the keys and then the aggregates. Without keys it always has one row.
struct Aggregation {
  Program program;  // Its first `key_count` outputs are the keys.
  int key_count = 0;
  std::vector<Aggregate> aggregates;
  bool maintain_order = false;  // Groups come in the order of their first rows.
};

std::vector<DataType> result_types(const Aggregation& aggregation);

// Throws unless the aggregation is well formed for input columns of these types.
void validate(const Aggregation& aggregation, const std::vector<DataType>& input);

// Whether the result depends on the order of the input's rows.
bool depends_on_order(const Aggregation& aggregation);

}  // namespace headrace
