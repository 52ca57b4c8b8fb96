// Rows at rest, in order, as pieces that may spill. They are read back about a chunk at a time,
// however small the pieces are.
#pragma once

#include <cstddef>
#include <deque>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "headrace/flow/spillable.hpp"

namespace headrace {

// Several coroutines may `take` at once. Nothing else may overlap.
class RowStore {
 public:
  explicit RowStore(Context& context) : context_(&context) {}

  [[nodiscard]] bool empty() const { return pieces_.empty(); }
  [[nodiscard]] i64 rows() const { return rows_; }
  // Of the rows as flat columns, with their strings, and with this many more bytes for each row.
  [[nodiscard]] std::size_t bytes(std::size_t more_per_row = 0) const {
    return bytes_ + (rows_ * more_per_row);
  }

  // Keeps these rows, and nothing else that the chunk kept alive.
  Task<> keep(Workspace& workspace, Chunk chunk);
  // For rows that are complete and keep nothing else alive.
  void add(Chunk chunk);
  void add(PackedChunk packed);
  void append(RowStore other);

  // Removes the first rows. Nothing means that there are none.
  Task<std::optional<Chunk>> take(Workspace& workspace);
  // Removes all rows, of which there must be some, as flat columns.
  Task<Chunk> take_all(Workspace& workspace);
  // Removes as many of the first rows as fit `most_bytes`, and at least one.
  Task<RowStore> take_front(Workspace& workspace, std::size_t most_bytes, std::size_t more_per_row);

  // Like `take`, but the rows stay. `position` starts at zero.
  Task<std::optional<Chunk>> read(Workspace& workspace, std::size_t& position);
  // The piece that holds a row.
  Task<Chunk> read_around(Workspace& workspace, i64 row);

 private:
  struct Piece {
    Spillable rows;
    std::size_t bytes;
  };

  void push_back(Piece piece);
  Piece pop_front();
  [[nodiscard]] std::size_t end_of_chunk(std::size_t first) const;
  void prefetch(std::size_t first);
  RowStore without_rows() const;
  Task<Chunk> merge(Workspace& workspace, std::size_t first, std::size_t end, bool consumes);

  Context* context_;
  std::unique_ptr<std::mutex> mutex_ = std::make_unique<std::mutex>();
  std::deque<Piece> pieces_;
  std::vector<bool> nullable_;  // For each column.
  i64 rows_ = 0;
  std::size_t bytes_ = 0;
};

}  // namespace headrace
