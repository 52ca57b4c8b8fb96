#include "headrace/flow/spillable.hpp"

#include <utility>

#include "headrace/flow/prefetch.hpp"
#include "headrace/flow/spill/spiller.hpp"

namespace headrace {

using spill::Entry;

Spillable::Spillable(Context& context, Chunk chunk, Need need)
    : entry_(std::make_shared<Entry>(
          Entry{context, chunk.rows, chunk.device_bytes(), std::move(chunk)})) {
  context.spiller().add(entry_, need == Need::soon);
}

Spillable::Spillable(Context& context, PackedChunk packed)
    : entry_(std::make_shared<Entry>(
          Entry{context, packed.layout.rows, packed.data.size(), std::move(packed)})) {
  context.spiller().add(entry_, false);
}

Spillable::Spillable(Spillable&& other) noexcept = default;

Spillable& Spillable::operator=(Spillable&& other) noexcept {
  Spillable taken(std::move(other));
  std::swap(entry_, taken.entry_);
  return *this;
}

// Once it is taken, it may outlive its query.
Spillable::~Spillable() {
  if (entry_ && !entry_->is_dropped) entry_->context.spiller().drop(*entry_);
}

i64 Spillable::rows() const { return entry_->rows; }

void Spillable::prefetch() { entry_->context.spiller().prefetch(entry_); }

Task<Chunk> Spillable::peek(Workspace& workspace) {
  return entry_->context.spiller().fetch(entry_, workspace);
}

Task<Chunk> Spillable::take(Workspace& workspace) {
  workspace.release_reservation();
  Context& context = entry_->context;
  std::optional<Chunk> chunk = take_if_ready();
  if (chunk) {
    prefetch_managed(context, workspace, *chunk);
    co_return std::move(*chunk);
  }
  chunk = co_await peek(workspace);
  context.spiller().drop(*entry_);
  co_return std::move(*chunk);
}

std::optional<Chunk> Spillable::take_if_ready() {
  return entry_->context.spiller().take_if_ready(*entry_);
}

}  // namespace headrace
