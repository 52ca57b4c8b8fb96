// A shuffle's way out: packing, compressing and offering chunks.
#include <chrono>
#include <deque>
#include <numeric>

#include "headrace/comm/courier/courier.hpp"
#include "headrace/comm/parcel/parcel.hpp"
#include "headrace/comm/shuffle_state.hpp"
#include "headrace/comm/tuning.hpp"

namespace headrace::comm {

// Once a rank has had its last word nobody listens, so its `abandoned` stays in the mailbox.
bool Shuffle::State::is_wanted_by(int rank) const {
  const std::lock_guard lock(mutex_);
  const Source& source = sources_[rank];
  return !source.has_abandoned && !(source.last_word && session_.mailbox().has_news(rank, id_));
}

bool Shuffle::State::is_wanted() const {
  for (int rank = 0; rank < session_.size(); ++rank) {
    if (is_wanted_by(rank)) return true;
  }
  return false;
}

// One wait for the device measures all the pieces. They are packed a chunk's worth at a time, since
// rows that shared a long string may each get a copy.
Task<> Shuffle::State::insert(Workspace& workspace, u64 sequence, std::vector<Piece> pieces,
                              bool is_broadcast) {
  expect(!is_broadcast || partitions_ >= session_.size(), "each rank has a partition");
  std::erase_if(pieces, [&](const Piece& piece) {
    expect(piece.partition >= 0 && piece.partition < partitions_, "a piece has a partition");
    return piece.chunk.rows == 0 ||
           !(is_broadcast ? is_wanted() : is_wanted_by(owner(piece.partition)));
  });
  std::size_t measuring_bytes = 0;
  for (const Piece& piece : pieces) {
    measuring_bytes += FlatPacker::measuring_reservation(piece.chunk);
  }
  co_await context_.reserve(workspace, measuring_bytes);
  std::deque<FlatPacker> packers;
  for (Piece& piece : pieces) packers.emplace_back(workspace, std::move(piece.chunk));
  workspace.release_reservation();
  co_await context_.finish(workspace);

  const std::size_t chunk_bytes = context_.settings().chunk_bytes;
  const std::size_t window = tuning::unsent_bytes(chunk_bytes, context_.memory().budget->limit());
  for (auto piece = pieces.begin(); !packers.empty();) {
    std::size_t bytes = 0;
    std::vector<PackedChunk> packed;
    do {
      bytes += reserved_size(packers[packed.size()].packed_bytes());
      packed.emplace_back();
    } while (packed.size() < packers.size() && bytes < chunk_bytes);
    co_await context_.reserve(workspace, bytes);
    for (std::size_t i = 0; i < packed.size(); ++i) packed[i] = packers[i].pack(workspace);
    co_await context_.finish(workspace);
    for (std::size_t i = 0; i < packed.size(); ++i) packers.pop_front();

    for (PackedChunk& parcel : packed) {
      std::vector<int> partitions(is_broadcast ? session_.size() : 1);
      std::iota(partitions.begin(), partitions.end(), (piece++)->partition);
      co_await dispatch(workspace, sequence, std::move(partitions), std::move(parcel));
    }
    std::unique_lock lock(mutex_);
    while (!context_.failed() &&
           (unsent_bytes_ > window || unsent_chunks_ > tuning::unsent_chunks)) {
      co_await changed_.wait(lock);
    }
  }
  context_.throw_if_failed();
}

Task<WireForm> Shuffle::State::wire_form(Workspace& workspace, Buffer packed) {
  WireForm form{packed};
  if (compression_.should_try(packed.size(), session_.communicator().courier().link_rate())) {
    const auto start = std::chrono::steady_clock::now();
    form = co_await compress(context_, workspace, packed);
    const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
    compression_.note(packed.size(), form.bytes.size(), elapsed.count());
  }
  co_return form;
}

Task<> Shuffle::State::dispatch(Workspace& workspace, u64 sequence, std::vector<int> partitions,
                                PackedChunk packed) {
  const int rank = session_.rank();
  WireForm form{};
  Bytes description;
  if (partitions.size() > 1 || owner(partitions.front()) != rank) {
    form = co_await wire_form(workspace, packed.data);
    put_layout(description, packed.layout);
    put_slices(description, form.slice_sizes);
  }
  for (const int partition : partitions) {
    std::unique_lock lock(mutex_);
    expect(!sources_[rank].last_word, "nothing is inserted into a finished shuffle");
    if (owner(partition) == rank) {
      const Turn turn{rank, sources_[rank].announced++};
      ++arriving_;
      lock.unlock();
      keep(turn, {partition, sequence}, packed);
      continue;
    }
    std::shared_ptr<Completion> completion = session_.offer(
        owner(partition), id_, encode(Notice::chunk, partition, sequence) + description,
        {form.bytes, Place::device});
    unsent_bytes_ += form.bytes.size();
    ++unsent_chunks_;
    context_.spawn(
        await_sending(shared_from_this(), std::move(completion), form.bytes, packed.data.size()));
  }
}

// It keeps the buffer, so that the courier is not the one to free it.
Task<> Shuffle::State::await_sending(std::shared_ptr<State> self,
                                     std::shared_ptr<Completion> completion, Buffer bytes,
                                     std::size_t packed_bytes) {
  const bool has_moved = co_await completion->wait();
  const std::size_t size = std::exchange(bytes, {}).size();
  if (has_moved) self->session_.count(self->id_, {packed_bytes, 0, size});
  const std::lock_guard lock(self->mutex_);
  self->unsent_bytes_ -= size;
  --self->unsent_chunks_;
  self->changed_.notify_all();
}

void Shuffle::State::tell_all(Notice notice) {
  for (int peer = 0; peer < session_.size(); ++peer) {
    if (peer != session_.rank()) session_.post(peer, id_, encode(notice));
  }
}

void Shuffle::State::end_insertions(Notice notice) {
  const std::lock_guard lock(mutex_);
  Source& own = sources_[session_.rank()];
  if (own.last_word) return;
  own.last_word = notice;
  tell_all(notice);
  changed_.notify_all();
}

}  // namespace headrace::comm
