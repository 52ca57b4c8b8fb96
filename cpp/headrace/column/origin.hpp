// Which device columns are plain copies of rows that the caller has in host memory. A column never
// changes, so one that reaches the result with the buffers that it arrived in need not come back.
#pragma once

#include <optional>

#include "headrace/column/column.hpp"

namespace headrace {

struct Origin {
  int frame;
  int column;
  i64 first_row;
};

// For a flat column. This is known for as long as any part of its data is in use.
void note_origin(Column& column, Origin origin);

// Of a noted column, or a slice of one.
std::optional<Origin> find_origin(const Column& column);

}  // namespace headrace
