// An in-memory frame that arrived as an Arrow stream for each column, read in the device's layout.
// Rows are numbered across a stream's arrays. Every reader is thread-safe.
#pragma once

#include <cstddef>
#include <map>
#include <optional>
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

// The buffers that a column's long strings point into, each once, as if laid end to end.
struct HostHeaps {
  struct Place {
    std::size_t offset = 0;
    std::size_t size = 0;
  };
  std::map<const u8*, Place> places;
  std::size_t bytes = 0;

  // Fills `target` with the bytes from `offset` on.
  void read(std::size_t offset, std::span<u8> target) const;
};

class HostColumn {
 public:
  // Takes every array of the stream, without copying.
  explicit HostColumn(ArrowOwner<ArrowArrayStream> stream);

  // The readers may be used only after this has accepted the type.
  void expect_type(const DataType& type) const;

  [[nodiscard]] i64 rows() const { return starts_.back(); }
  [[nodiscard]] bool may_have_nulls(RowRange rows) const;

  void read_validity(RowRange rows, u8* target) const;
  // For every type but strings.
  void read_values(const DataType& type, RowRange rows, u8* target) const;

  // Strings are read in one of two ways. Either their heaps are copied as they are, to `address`.
  // This gives nothing if they are larger than `most_bytes`.
  [[nodiscard]] std::optional<HostHeaps> heaps(std::size_t most_bytes) const;
  void read_views(RowRange rows, u8* target, const HostHeaps& heaps, u64 address) const;

  // Or each row's long string is copied in turn, to an `address` that moves on with them.
  [[nodiscard]] std::size_t long_string_bytes(RowRange rows) const;
  void read_views(RowRange rows, u8* target, u64& address) const;
  struct StringCursor {
    RowRange rows;
    std::size_t bytes_done = 0;  // Of the first row.
  };
  // Fills `target` with the next bytes of the long strings.
  void read_long_strings(StringCursor& cursor, std::span<u8> target) const;

  // Nested values are encoded, and the long ones laid end to end. `heap` moves on with them, and
  // has room for a short one more. On the device they will lie `distance` further on.
  [[nodiscard]] std::size_t nested_bytes(const DataType& type, RowRange rows) const;
  void read_nested(const DataType& type, RowRange rows, u8* views, u8*& heap, u64 distance) const;

  // The memory that holds the rows, as Arrow has it. Only for String and Int64.
  [[nodiscard]] std::vector<std::span<const u8>> memory() const;

 private:
  // Calls visit(array, index in its buffers, count) per array, for as long as it returns true.
  template <class Visit>
  void for_each_run(RowRange rows, Visit visit) const;

  ArrowOwner<ArrowSchema> schema_;
  std::vector<ArrowOwner<ArrowArray>> arrays_;
  std::vector<i64> starts_{0};
};

// The columns may be cut into arrays at different rows.
class HostFrame {
 public:
  // A result may name the rows of a frame that has a number, instead of bringing them back.
  explicit HostFrame(std::vector<HostColumn> columns, std::optional<int> number = std::nullopt);

  void expect_types(const std::vector<DataType>& types) const;

  [[nodiscard]] i64 rows() const { return columns_.empty() ? 0 : columns_.front().rows(); }
  [[nodiscard]] const std::vector<HostColumn>& columns() const { return columns_; }
  [[nodiscard]] std::optional<int> number() const { return number_; }

 private:
  std::vector<HostColumn> columns_;
  std::optional<int> number_;
};

}  // namespace headrace
