// Chooses how many rows a program that makes bytes takes at once, and how large its arena is, from
// what earlier launches requested. A refused launch is followed by one with all the room that it
// requested, or with at most half the rows, so that repeats are few.
#pragma once

#include <cstddef>

#include "headrace/compute/row/arena.hpp"

namespace headrace {

class ArenaSizer {
 public:
  struct Launch {
    i64 rows;
    std::size_t arena_bytes;
  };

  // Arenas stay near `usual_bytes`, unless a single value needs more.
  explicit ArenaSizer(std::size_t usual_bytes) : usual_bytes_(usual_bytes) {}

  [[nodiscard]] Launch first_try(i64 rows_left) const;
  // Throws if a value is longer than a view can hold.
  [[nodiscard]] Launch next_try(Launch refused, row::ArenaUse use);
  void succeeded(Launch launch, row::ArenaUse use);

 private:
  std::size_t usual_bytes_;
  double bytes_per_row_ = 0;  // Zero until it is known.
  i64 most_rows_ = i64{1} << 40;
};

}  // namespace headrace
