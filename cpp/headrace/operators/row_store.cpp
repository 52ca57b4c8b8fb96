#include "headrace/operators/row_store.hpp"

#include <algorithm>
#include <utility>

#include "headrace/compute/gather.hpp"
#include "headrace/operators/steps.hpp"
#include "headrace/operators/tuning.hpp"

namespace headrace {
namespace {

// The heap of a column that has been packed would keep all of its chunk's values alive.
bool keeps_values_alive(const Column& column) {
  return column.is_flat() && column.heaps.size() == 1 && may_have_packed_heap(column);
}

std::size_t own_heaps_reservation(const std::vector<Chunk>& parts) {
  std::size_t bytes = 0;
  for (const Chunk& part : parts) {
    for (const Column& column : part.columns) {
      if (keeps_values_alive(column)) bytes += reserved_size(column.heaps.front().size());
    }
  }
  return bytes;
}

// For the part that was last copied into the whole.
void give_own_heaps(Workspace& workspace, const Chunk& part, Chunk& whole, i64 first_row) {
  for (std::size_t i = 0; i < part.columns.size(); ++i) {
    if (!keeps_values_alive(part.columns[i])) continue;
    const Buffer& packed = part.columns[i].heaps.front();
    const Buffer own = workspace.allocate(packed.size());
    workspace.stream().copy(own.data(), packed.data(), own.size(), CopyKind::on_device);
    const Column moved{whole.columns[i].type,
                       part.rows,
                       {},
                       whole.columns[i].data.slice(first_row * width_of(whole.columns[i].type),
                                                   part.columns[i].data.size())};
    shift_string_addresses(
        workspace.stream(), moved,
        reinterpret_cast<u64>(own.data()) - reinterpret_cast<u64>(packed.data()));
    whole.columns[i].heaps.back() = own;
  }
}

Chunk allocate_like(Workspace& workspace, const Chunk& model, const std::vector<bool>& nullable,
                    i64 rows) {
  Chunk chunk{rows};
  for (const Column& column : model.columns) {
    const bool has_validity = nullable[chunk.columns.size()];
    chunk.columns.push_back(allocate_column(workspace, column.type, rows, has_validity));
  }
  return chunk;
}

}  // namespace

Task<> RowStore::keep(Workspace& workspace, Chunk chunk) {
  if (chunk.rows == 0) co_return;
  Chunk detached = co_await detach(*context_, workspace, std::move(chunk));
  add(std::move(detached));
}

void RowStore::add(Chunk chunk) {
  if (chunk.rows == 0) return;
  nullable_.resize(chunk.columns.size());
  for (std::size_t i = 0; i < nullable_.size(); ++i) {
    if (chunk.columns[i].is_nullable()) nullable_[i] = true;
  }
  const std::size_t bytes = flat_bytes(chunk);
  push_back({Spillable(*context_, std::move(chunk)), bytes});
}

void RowStore::add(PackedChunk packed) {
  nullable_.resize(packed.layout.columns.size());
  for (std::size_t i = 0; i < nullable_.size(); ++i) {
    if (packed.layout.columns[i].validity.size > 0) nullable_[i] = true;
  }
  const std::size_t bytes = packed.data.size();
  push_back({Spillable(*context_, std::move(packed)), bytes});
}

void RowStore::append(RowStore other) {
  nullable_.resize(std::max(nullable_.size(), other.nullable_.size()));
  for (std::size_t i = 0; i < other.nullable_.size(); ++i) {
    if (other.nullable_[i]) nullable_[i] = true;
  }
  while (!other.empty()) push_back(other.pop_front());
}

void RowStore::push_back(Piece piece) {
  rows_ += piece.rows.rows();
  bytes_ += piece.bytes;
  pieces_.push_back(std::move(piece));
}

RowStore::Piece RowStore::pop_front() {
  Piece piece = std::move(pieces_.front());
  pieces_.pop_front();
  rows_ -= piece.rows.rows();
  bytes_ -= piece.bytes;
  return piece;
}

RowStore RowStore::without_rows() const {
  RowStore store(*context_);
  store.nullable_ = nullable_;
  return store;
}

// Even the narrowest rows count as a word, for the scratch that their readers need.
std::size_t RowStore::end_of_chunk(std::size_t first) const {
  const std::size_t most = std::min<std::size_t>(context_->settings().chunk_bytes, max_chunk_rows);
  std::size_t end = first;
  for (std::size_t bytes = 0; end < pieces_.size(); ++end) {
    bytes += std::max<std::size_t>(pieces_[end].bytes, pieces_[end].rows.rows() * sizeof(u64));
    if (bytes > most && end > first) break;
  }
  return end;
}

void RowStore::prefetch(std::size_t first) {
  std::size_t end = first;
  for (std::size_t i = 0; i < tuning::prefetched_chunks; ++i) end = end_of_chunk(end);
  for (std::size_t i = first; i < end; ++i) pieces_[i].rows.prefetch();
}

Task<std::optional<Chunk>> RowStore::take(Workspace& workspace) {
  RowStore front = without_rows();
  {
    const std::lock_guard lock(*mutex_);
    prefetch(0);
    for (std::size_t count = end_of_chunk(0); count > 0; --count) front.push_back(pop_front());
    prefetch(0);
  }
  if (front.empty()) co_return std::nullopt;
  Chunk chunk = co_await front.merge(workspace, 0, front.pieces_.size(), true);
  co_return chunk;
}

Task<std::optional<Chunk>> RowStore::read(Workspace& workspace, std::size_t& position) {
  if (position == pieces_.size()) co_return std::nullopt;
  const std::size_t first = std::exchange(position, end_of_chunk(position));
  prefetch(first);
  prefetch(position);
  Chunk chunk = co_await merge(workspace, first, position, false);
  co_return chunk;
}

Task<Chunk> RowStore::read_around(Workspace& workspace, i64 row) {
  auto piece = pieces_.begin();
  for (; row >= piece->rows.rows(); ++piece) row -= piece->rows.rows();
  return piece->rows.peek(workspace);
}

Task<Chunk> RowStore::take_all(Workspace& workspace) {
  expect(rows_ > 0 && rows_ <= max_chunk_rows, "stored rows make one chunk");
  RowStore all = std::exchange(*this, without_rows());
  const Chunk merged = co_await all.merge(workspace, 0, all.pieces_.size(), true);
  if (std::ranges::all_of(merged.columns, &Column::is_flat)) co_return merged;
  co_await context_->reserve(workspace, columns_reservation(merged.types(), merged.rows));
  Chunk flat = flatten(workspace, merged);
  workspace.release_reservation();
  co_await context_->finish(workspace);
  co_return flat;
}

Task<RowStore> RowStore::take_front(Workspace& workspace, std::size_t most_bytes,
                                    std::size_t more_per_row) {
  RowStore front = without_rows();
  const auto first_bytes = [&] {
    return pieces_.front().bytes + (pieces_.front().rows.rows() * more_per_row);
  };
  while (!empty() && front.bytes(more_per_row) + first_bytes() <= most_bytes &&
         front.rows() + pieces_.front().rows.rows() <= max_chunk_rows) {
    front.push_back(pop_front());
  }
  if (!front.empty() || empty()) co_return front;

  const std::size_t parts = divide_up(first_bytes(), std::max<std::size_t>(most_bytes, 1));
  Piece piece = pop_front();
  const Chunk whole = co_await piece.rows.take(workspace);
  const i64 step = divide_up(whole.rows, static_cast<i64>(parts));
  RowStore rest = without_rows();
  for (i64 row = 0; row < whole.rows; row += step) {
    Chunk part = whole.slice(row, std::min(step, whole.rows - row));
    part = co_await compact(*context_, workspace, std::move(part));
    (row == 0 ? front : rest).add(std::move(part));
  }
  rest.append(std::move(*this));
  *this = std::move(rest);
  co_return front;
}

// Pieces come a chunk's worth at a time, so that the rows are never all on the device twice.
Task<Chunk> RowStore::merge(Workspace& workspace, std::size_t first, std::size_t end,
                            bool consumes) {
  i64 rows = 0;
  for (std::size_t i = first; i < end; ++i) rows += pieces_[i].rows.rows();
  const bool is_large = end_of_chunk(first) < end;
  Chunk merged;
  i64 filled = 0;
  for (std::size_t next = first; next < end;) {
    const std::size_t stop = std::min(end, end_of_chunk(next));
    if (is_large) prefetch(next);
    if (is_large) prefetch(stop);
    std::vector<Chunk> parts;
    for (; next < stop; ++next) {
      Spillable& piece = pieces_[next].rows;
      Task<Chunk> fetching = consumes ? piece.take(workspace) : piece.peek(workspace);
      Chunk part = co_await fetching;
      if (end - first == 1) co_return part;
      parts.push_back(std::move(part));
    }
    if (filled == 0) {
      co_await context_->reserve(workspace, columns_reservation(parts.front().types(), rows));
      merged = allocate_like(workspace, parts.front(), nullable_, rows);
      workspace.release_reservation();
    }
    if (is_large) co_await context_->reserve(workspace, own_heaps_reservation(parts));
    RowCopies copies;
    for (const Chunk& part : parts) {
      copy_into(copies, part, merged, filled);
      if (is_large && std::ranges::any_of(part.columns, keeps_values_alive)) {
        copies.run(workspace.stream());
        give_own_heaps(workspace, part, merged, filled);
      }
      filled += part.rows;
    }
    copies.run(workspace.stream());
    co_await context_->finish(workspace);
  }
  co_return merged;
}

}  // namespace headrace
