#include "headrace/operators/share.hpp"

#include <algorithm>
#include <utility>

#include "headrace/operators/steps.hpp"

namespace headrace {
namespace {

// Readers that keep this close to each other are spared the copy that detaching makes.
constexpr std::size_t tolerated_lag = 2;

}  // namespace

Share::Share(Context& context, Channel& input, std::size_t readers)
    : context_(context), input_(input), readers_(readers), changed_(context.runtime()) {
  context.on_failure([this] {
    for (std::size_t reader = 0; reader < readers_.size(); ++reader) leave(reader);
  });
}

Task<> Share::serve(std::size_t reader, Channel& output) {
  Workspace workspace = context_.workspace();
  for (u64 sequence = 0;; ++sequence) {
    Shared shared = co_await next(readers_[reader], workspace);
    if (!shared) break;
    Chunk chunk = co_await shared->peek(workspace);
    shared.reset();
    const bool wanted = co_await output.send(sequence, std::move(chunk));
    if (!wanted) break;
  }
}

void Share::leave(std::size_t reader) {
  std::deque<Shared> dropped;
  const std::lock_guard lock(mutex_);
  readers_[reader].has_left = true;
  dropped.swap(readers_[reader].queue);
  changed_.notify_all();
}

// Whichever reader runs out first fetches for them all.
Task<Share::Shared> Share::next(Reader& reader, Workspace& workspace) {
  std::unique_lock lock(mutex_);
  while (reader.queue.empty()) {
    context_.throw_if_failed();
    if (ended_ || reader.has_left) co_return nullptr;
    if (fetching_) {
      co_await changed_.wait(lock);
      continue;
    }
    fetching_ = true;
    lock.unlock();
    const Shared fetched = co_await fetch(workspace);
    lock.lock();
    fetching_ = false;
    ended_ = !fetched;
    for (Reader& each : readers_) {
      if (fetched && !each.has_left) each.queue.push_back(fetched);
    }
    changed_.notify_all();
  }
  Shared chunk = std::move(reader.queue.front());
  reader.queue.pop_front();
  if (!reader.queue.empty()) reader.queue.front()->prefetch();
  co_return chunk;
}

Task<Share::Shared> Share::fetch(Workspace& workspace) {
  std::optional<Message> message = co_await input_.receive();
  if (!message) co_return nullptr;
  if (!has_backlog()) {
    co_return std::make_shared<Spillable>(context_, std::move(message->chunk),
                                          Spillable::Need::soon);
  }
  Chunk detached = co_await detach(context_, workspace, std::move(message->chunk));
  workspace.release_reservation();
  co_return std::make_shared<Spillable>(context_, std::move(detached));
}

bool Share::has_backlog() {
  const std::lock_guard lock(mutex_);
  return std::ranges::any_of(
      readers_, [](const Reader& reader) { return reader.queue.size() >= tolerated_lag; });
}

}  // namespace headrace
