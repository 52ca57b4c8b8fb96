#include "headrace/flow/spillable.hpp"

#include <optional>
#include <utility>

namespace headrace {

struct Spillable::State {
  Context& context;
  i64 rows;
  Chunk chunk;
  std::optional<PackedChunk> packed;
};

Spillable::Spillable(Context& context, Chunk chunk)
    : state_(std::make_shared<State>(State{context, chunk.rows, std::move(chunk), {}})) {}
Spillable::Spillable(Context& context, PackedChunk packed)
    : state_(std::make_shared<State>(State{context, packed.layout.rows, {}, std::move(packed)})) {}
Spillable::Spillable(Spillable&& other) noexcept = default;
Spillable& Spillable::operator=(Spillable&& other) noexcept = default;
Spillable::~Spillable() = default;

i64 Spillable::rows() const { return state_->rows; }

void Spillable::prefetch() {}

Task<Chunk> Spillable::peek(Workspace& workspace) {
  if (state_->packed) {
    state_->chunk = unpack(workspace.stream(), *state_->packed);
    state_->packed.reset();
    co_await state_->context.finish(workspace);
  }
  co_return state_->chunk;
}

Task<Chunk> Spillable::take(Workspace& workspace) {
  Chunk chunk = co_await peek(workspace);
  state_->chunk = {};
  co_return chunk;
}

}  // namespace headrace
