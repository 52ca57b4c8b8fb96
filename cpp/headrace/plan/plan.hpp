// The engine's own plan: plain data that can be serialised and sent to another rank.
// Columns are known by position. A node's inputs come before it, and the last node is the root.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "headrace/column/type.hpp"
#include "headrace/compute/aggregation.hpp"
#include "headrace/compute/join.hpp"
#include "headrace/compute/program.hpp"
#include "headrace/compute/sort_key.hpp"
#include "headrace/compute/window.hpp"
#include "headrace/io/scan_request.hpp"
#include "headrace/io/sink_request.hpp"
#include "headrace/io/text/request.hpp"

namespace headrace {

class FrameStream;

// Reads one of the in-memory frames that are passed beside the plan, and which has just these
// columns. Without columns it makes `rows` empty rows and needs no frame.
struct FrameScan {
  int frame = 0;
  std::vector<DataType> types;
  i64 rows = 0;
  // If set, this gives the rank's rows instead, and `rows` is a guess. It is not serialised.
  std::shared_ptr<FrameStream> stream{};
};

// Always stable. With a limit, only that many rows from the front are wanted.
struct Sort {
  std::vector<SortKey> keys;
  std::optional<i64> limit{};
};

// The rows of each input in turn. The inputs' types are alike.
struct Concat {};

// Appends a UInt64 column that counts the rows from 0.
struct RowIndex {};

// The columns of each input in turn. Shorter inputs end in nulls.
struct HorizontalConcat {
  std::optional<Failure> if_heights_differ{};  // Fails with this instead.
  bool broadcasts = false;                     // An input of one row repeats instead.
};

// Repeats each row as often as its last Int64 column but one says. The last has the bytes of its
// strings. In their place comes an Int64 column that counts each row's repeats from 0.
struct Repeat {};

// A row for each run of rows whose first columns are equal: those keys, and a List of each other
// column's values.
struct Collapse {
  int key_count = 0;
};

using Operation = std::variant<FrameScan, ParquetScanRequest, Program, Aggregation, Sort, RowSlice,
                               Concat, RowIndex, HorizontalConcat, Join, Running, Shift, Repeat,
                               Collapse, TextScanRequest, FileSinkRequest>;

struct PlanNode {
  Operation operation;
  std::vector<int> inputs{};
};

// A node that is the input of several others runs once for them all.
struct Plan {
  std::vector<PlanNode> nodes;
  std::vector<std::string> names;  // Of the root's columns.
};

}  // namespace headrace
