// Joins the parts of a column into one compact column that keeps none of them alive, and that
// kernels read as it is. Integers are narrowed to 1, 2 or 4 bytes above their least value, small
// dictionaries are merged into one without repeats, and other strings get heaps without gaps.
#pragma once

#include <cstddef>
#include <memory>
#include <vector>

#include "headrace/column/column.hpp"

namespace headrace {

struct EncodedColumn {
  Column column;
  std::vector<i64> heap_ends{};  // For each heap, the row from which strings point into later ones.

  // Names only the heaps that its rows use, since operators take their size for that of the rows.
  [[nodiscard]] Column slice(i64 offset, i64 length) const;
};

// Each step queues work, and the stream must finish before the next step.
class Encoder {
 public:
  // The parts are of one type, have no selections, and together make a chunk at most.
  static std::unique_ptr<Encoder> of(std::vector<Column> parts);
  virtual ~Encoder() = default;

  [[nodiscard]] virtual std::size_t measuring_reservation() const = 0;
  virtual void measure(Workspace& workspace) = 0;

  // What the result takes from a reservation.
  [[nodiscard]] virtual std::size_t encoded_bytes() const = 0;
  virtual EncodedColumn encode(Workspace& workspace) const = 0;
};

// The bytes of a code that counts from 0 to `greatest`, or 8 if no code does.
constexpr u32 code_width_for(u128 greatest) {
  if (greatest >> 32 != 0) return 8;
  if (greatest >> 16 != 0) return 4;
  return greatest >> 8 != 0 ? 2 : 1;
}

}  // namespace headrace
