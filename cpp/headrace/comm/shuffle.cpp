#include "headrace/comm/shuffle.hpp"

#include <exception>
#include <utility>

#include "headrace/comm/shuffle_state.hpp"

namespace headrace::comm {
namespace {

std::vector<Piece> only_piece(int partition, Chunk chunk) {
  std::vector<Piece> pieces;
  pieces.push_back({partition, std::move(chunk)});
  return pieces;
}

}  // namespace

Shuffle::State::State(Session& session, CollectiveId id, int partitions)
    : session_(session),
      context_(session.context()),
      id_(id),
      partitions_(partitions),
      compression_(session.communicator().options().compression, context_.device()),
      changed_(context_.runtime()),
      sources_(session.size()) {
  expect(partitions > 0, "a shuffle has at least one partition");
}

void Shuffle::State::start() {
  context_.on_failure([weak = weak_from_this()] {
    const std::shared_ptr<State> self = weak.lock();
    if (!self) return;
    const std::lock_guard lock(self->mutex_);
    self->changed_.notify_all();
  });
  for (int source = 0; source < session_.size(); ++source) {
    if (source != session_.rank()) context_.spawn(listen(shared_from_this(), source));
  }
}

Shuffle::Shuffle(Session& session, CollectiveId id, int partitions)
    : state_(std::make_shared<State>(session, id, partitions)) {
  state_->start();
}

// An exception that is on its way will fail the query, and the others should hear that cause.
Shuffle::~Shuffle() {
  if (!state_) return;
  state_->abandon();
  if (std::uncaught_exceptions() == 0) state_->end_insertions(Notice::unfinished);
}

int Shuffle::partitions() const { return state_->partitions(); }
int Shuffle::owner(int partition) const { return state_->owner(partition); }

Task<> Shuffle::insert(Workspace& workspace, u64 sequence, std::vector<Piece> pieces) {
  return state_->insert(workspace, sequence, std::move(pieces), false);
}

Task<> Shuffle::insert(Workspace& workspace, u64 sequence, int partition, Chunk chunk) {
  return state_->insert(workspace, sequence, only_piece(partition, std::move(chunk)), false);
}

Task<> Shuffle::broadcast(Workspace& workspace, u64 sequence, Chunk chunk) {
  return state_->insert(workspace, sequence, only_piece(0, std::move(chunk)), true);
}

void Shuffle::finish() { state_->end_insertions(Notice::finished); }
Task<std::optional<Delivery>> Shuffle::next() { return state_->next(false); }
Task<std::optional<Delivery>> Shuffle::next_in_order() { return state_->next(true); }
Task<> Shuffle::wait() { return state_->wait(); }
std::vector<Delivery> Shuffle::extract(int partition) { return state_->extract(partition); }
void Shuffle::abandon() { state_->abandon(); }
bool Shuffle::is_wanted() const { return state_->is_wanted(); }

}  // namespace headrace::comm
