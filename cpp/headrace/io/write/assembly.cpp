#include "headrace/io/write/assembly.hpp"

#include <utility>

namespace headrace::writing {

void Assembly::add(std::string_view bytes) {
  literals_ += bytes;
  add(DeviceBytes{nullptr, bytes.size()});
}

void Assembly::add(DeviceBytes bytes) {
  if (bytes.size == 0) return;
  moves_.push_back({bytes.data, bytes.size, skip(bytes.size), tiles_});
  tiles_ += divide_up<u64>(bytes.size, Move::tile_bytes);
}

void Assembly::add(const Leaf& leaf, const ValueList& list, u32 first, u32 count, u64 bytes) {
  if (bytes == 0) return;
  spans_.push_back({leaf, list, first, count, skip(bytes), span_threads_});
  span_threads_ += spans_.back().threads();
}

u64 Assembly::skip(u64 bytes) { return std::exchange(size_, size_ + bytes); }

std::size_t Assembly::reservation() const {
  return reserved_size(size_) + reserved_size(literals_.size()) +
         reserved_size(moves_.size() * sizeof(Move)) +
         reserved_size(spans_.size() * sizeof(PlainSpan));
}

Buffer Assembly::build(Workspace& workspace) const {
  Buffer target = workspace.allocate(size_);
  const Buffer literals = workspace.upload_bytes(std::as_bytes(std::span(literals_)));
  std::vector<Move> moves = moves_;
  const u8* next = literals.data();
  for (Move& move : moves) {
    if (move.source == nullptr) move.source = std::exchange(next, next + move.size);
  }
  const Buffer listed_moves = workspace.upload(moves);
  launch(workspace.stream(), move_bytes_kernel, static_cast<i64>(tiles_ * Move::tile_threads),
         {listed_moves.as<Move>(), static_cast<u32>(moves.size()), target.data()});
  const Buffer spans = workspace.upload(spans_);
  launch(workspace.stream(), write_plain_kernel, static_cast<i64>(span_threads_),
         {spans.as<PlainSpan>(), static_cast<u32>(spans_.size()), target.data()});
  return target;
}

}  // namespace headrace::writing
