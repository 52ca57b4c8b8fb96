#include "headrace/comm/transport/transport.hpp"

#include <algorithm>
#include <mutex>
#include <utility>

#include "headrace/device/immortal.hpp"

namespace headrace::comm {
namespace {

constexpr const char* dropped_problem = "the connection was given up";
constexpr int rounds_to_let_go = 100;

}  // namespace

void Transport::set_ranks(int rank, int size) {
  rank_ = rank;
  size_ = size;
  dropped_.assign(size, false);
}

void Transport::send(int peer, u32 tag, Payload payload, Done done) {
  start(tag, {peer, {nullptr, false}, std::move(payload), std::move(done)});
}

void Transport::receive(int peer, u32 tag, Payload payload, Done done) {
  start(tag, {peer, {nullptr, true}, std::move(payload), std::move(done)});
}

void Transport::start(u32 tag, Operation operation) {
  if (is_closed_) return;
  const int peer = operation.peer;
  try {
    // A receive still starts, since it may be there to discard a message.
    if (operation.request.is_receive) {
      operation.request.handle = start_receive(peer, tag, operation.payload);
      if (dropped_[peer]) cancel(operation.request);
    } else if (dropped_[peer]) {
      operation.outcome = {0, dropped_problem};
    } else {
      operation.request.handle = start_send(peer, tag, operation.payload);
    }
  } catch (const Error& error) {
    operation.outcome = {0, error.what()};
  }
  operations_.push_back(std::move(operation));
}

bool Transport::progress() {
  const bool has_advanced = advance();
  std::vector<std::pair<Done, Outcome>> ended;
  std::erase_if(operations_, [&](Operation& operation) {
    if (!operation.outcome) operation.outcome = test(operation.request);
    if (operation.done && (operation.outcome || dropped_[operation.peer])) {
      ended.emplace_back(std::exchange(operation.done, nullptr),
                         operation.outcome.value_or(Outcome{0, dropped_problem}));
    }
    return operation.outcome.has_value();
  });
  for (const auto& [done, outcome] : ended) done(outcome);
  return has_advanced || !ended.empty();
}

bool Transport::is_sending() const {
  return std::ranges::any_of(operations_, [](const Operation& operation) {
    return operation.done && !operation.request.is_receive;
  });
}

void Transport::drop(int peer) {
  if (dropped_[peer]) return;
  dropped_[peer] = true;
  for (Operation& operation : operations_) {
    if (operation.peer == peer && !operation.outcome) cancel(operation.request);
  }
  disconnect(peer);
}

void Transport::close() noexcept {
  if (std::exchange(is_closed_, true)) return;
  for (Operation& operation : operations_) operation.done = nullptr;
  for (int peer = 0; peer < size_; ++peer) drop(peer);
  for (int round = 0; round < rounds_to_let_go; ++round) progress();
  release_library();
  // The library may yet write to these.
  static const Immortal<std::list<Operation>> kept;
  static const Immortal<std::mutex> mutex;
  const std::lock_guard lock(*mutex);
  kept->splice(kept->end(), operations_);
}

}  // namespace headrace::comm
