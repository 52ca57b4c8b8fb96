// An in-memory frame that arrived as an Arrow stream, read in the device's layout.
// Rows are numbered across the stream's batches. Every reader is thread-safe.
#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "headrace/column/arrow_abi.hpp"
#include "headrace/column/type.hpp"

namespace headrace {

struct RowRange {
  i64 begin = 0;
  i64 end = 0;

  [[nodiscard]] i64 size() const { return end - begin; }
};

class HostFrame {
 public:
  // Takes every batch of the stream, without copying.
  explicit HostFrame(ArrowOwner<ArrowArrayStream> stream);

  // The readers may be used only after this has accepted the columns' types.
  void expect_types(const std::vector<DataType>& types) const;

  [[nodiscard]] i64 rows() const { return starts_.back(); }
  [[nodiscard]] bool may_have_nulls(std::size_t column, RowRange rows) const;
  // The total size of the strings that do not fit their views.
  [[nodiscard]] std::size_t long_string_bytes(std::size_t column, RowRange rows) const;

  void read_validity(std::size_t column, RowRange rows, u8* target) const;
  // For every type but strings.
  void read_values(std::size_t column, const DataType& type, RowRange rows, u8* target) const;
  // Long strings get consecutive addresses from `heap`.
  void read_views(std::size_t column, RowRange rows, u8* target, u64 heap) const;

  struct StringCursor {
    RowRange rows;
    std::size_t bytes_done = 0;  // Of the first row.
  };
  // Fills `target` with the next bytes of the long strings.
  void read_long_strings(std::size_t column, StringCursor& cursor, std::span<u8> target) const;

 private:
  // Calls visit(array, index in its buffers, count) per batch, for as long as it returns true.
  template <class Visit>
  void for_each_run(std::size_t column, RowRange rows, Visit visit) const;

  ArrowOwner<ArrowSchema> schema_;
  std::vector<ArrowOwner<ArrowArray>> batches_;
  std::vector<i64> starts_{0};
};

}  // namespace headrace
