// One key of a sort. NaN sorts above every number, and strings sort by their bytes.
#pragma once

namespace headrace {

struct SortKey {
  int column = 0;
  bool descending = false;
  bool nulls_last = false;
};

}  // namespace headrace
