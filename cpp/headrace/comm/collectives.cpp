#include "headrace/comm/collectives.hpp"

#include <chrono>
#include <utility>

#include "headrace/comm/courier/courier.hpp"
#include "headrace/comm/courier/mailbox.hpp"
#include "headrace/comm/kernels.hpp"
#include "headrace/comm/tuning.hpp"
#include "headrace/comm/wire.hpp"

namespace headrace::comm {
namespace {

constexpr auto poll_interval = std::chrono::milliseconds(50);
// More is taken for a damaged size, and not allocated.
constexpr std::size_t most_gathered_bytes = std::size_t{1} << 40;

// Each rank starts with the one after it, so that not all turn to the same one at once.
std::vector<int> peers_of(const Session& session) {
  std::vector<int> peers;
  for (int step = 1; step < session.size(); ++step) {
    peers.push_back((session.rank() + step) % session.size());
  }
  return peers;
}

Task<> send_to(Session& session, int peer, CollectiveId id, Payload payload) {
  const u64 bytes = payload.buffer.size();
  co_await session.send(peer, id, Bytes(), std::move(payload));
  session.count(id, {bytes, 0, bytes});
}

Task<> receive_into(Session& session, int peer, CollectiveId id, Payload target) {
  const Letter letter = co_await session.receive(peer, id);
  Reader({}, peer).require(letter.ticket != 0 && letter.payload_bytes == target.buffer.size(),
                           "its size is not this rank's");
  co_await session.fetch(letter, std::move(target));
  session.count(id, {0, letter.payload_bytes, 0});
}

Task<> receive_bytes(Session& session, int peer, CollectiveId id, Bytes& bytes) {
  Letter letter = co_await session.receive(peer, id);
  if (letter.ticket == 0) {
    bytes = std::move(letter.header);
  } else {
    Reader({}, peer).require(letter.payload_bytes <= most_gathered_bytes, "it is too long");
    const auto target = std::make_shared<Bytes>(letter.payload_bytes, '\0');
    Payload payload = Payload::of(target);
    co_await session.fetch(letter, std::move(payload));
    bytes = std::move(*target);
  }
  session.count(id, {0, bytes.size(), 0});
}

// The words whose result a rank works out.
Buffer share_of(const Buffer& words, int rank, int ranks) {
  const std::size_t count = words.size() / sizeof(i64);
  const std::size_t first = count * rank / ranks;
  return words.slice(first * sizeof(i64), ((count * (rank + 1) / ranks) - first) * sizeof(i64));
}

// In a fixed order, so that sums of floats are the same in each run.
Task<> reduce_share(Session& session, CollectiveId id, Workspace& workspace, Buffer share,
                    Buffer landing, Reduction reduction) {
  for (const int peer : peers_of(session)) {
    Payload target{landing, Place::device};
    co_await receive_into(session, peer, id, std::move(target));
    reduce_into(workspace.stream(), share, landing, reduction);
    co_await session.context().finish(workspace);
  }
}

Task<> gather_into(Session& session, Bytes bytes, std::vector<Bytes>& all) {
  const CollectiveId id;
  all = co_await all_gather(session, id, std::move(bytes));
}

}  // namespace

Task<std::vector<Bytes>> all_gather(Session& session, CollectiveId id, Bytes bytes) {
  const auto own = std::make_shared<Bytes>(std::move(bytes));
  std::vector<Bytes> all(session.size());
  std::vector<Task<>> tasks;
  for (const int peer : peers_of(session)) {
    if (own->size() <= tuning::most_inline_bytes) {
      session.post(peer, id, *own);
      session.count(id, {own->size(), 0, own->size()});
    } else {
      tasks.push_back(send_to(session, peer, id, Payload::of(own)));
    }
    tasks.push_back(receive_bytes(session, peer, id, all[peer]));
  }
  co_await session.context().run_all(std::move(tasks));
  all[session.rank()] = std::move(*own);
  co_return all;
}

Task<std::vector<std::vector<i64>>> all_gather(Session& session, CollectiveId id,
                                               std::vector<i64> values) {
  Bytes own;
  for (const i64 value : values) put(own, value);
  const std::vector<Bytes> gathered = co_await all_gather(session, id, std::move(own));
  std::vector<std::vector<i64>> all(session.size());
  for (int rank = 0; rank < session.size(); ++rank) {
    Reader reader(gathered[rank], rank);
    all[rank].resize(gathered[rank].size() / sizeof(i64));
    for (i64& value : all[rank]) value = reader.take<i64>();
    reader.finish();
  }
  co_return all;
}

Task<std::vector<Delivery>> all_gather(Session& session, CollectiveId id, Workspace& workspace,
                                       std::vector<Chunk> chunks) {
  Shuffle shuffle(session, id, session.size());
  for (std::size_t i = 0; i < chunks.size(); ++i) {
    co_await shuffle.broadcast(workspace, i, std::move(chunks[i]));
  }
  shuffle.finish();
  co_await shuffle.wait();
  co_return shuffle.extract(session.rank());
}

Task<std::vector<i64>> all_reduce(Session& session, CollectiveId id, std::vector<i64> values,
                                  Reduction reduction) {
  const std::size_t count = values.size();
  const std::vector<std::vector<i64>> all = co_await all_gather(session, id, std::move(values));
  std::vector<i64> result = all.front();
  for (int rank = 0; rank < session.size(); ++rank) {
    Reader({}, rank).require(all[rank].size() == count, "its size is not this rank's");
    for (std::size_t i = 0; rank > 0 && i < count; ++i) {
      result[i] = reduce(reduction, result[i], all[rank][i]);
    }
  }
  co_return result;
}

// Each rank reduces a share of the words, and then sends it to the others.
Task<> all_reduce(Session& session, CollectiveId id, Workspace& workspace, Buffer words,
                  Reduction reduction) {
  expect(words.size() % sizeof(i64) == 0, "an all-reduce takes whole words");
  if (session.size() == 1) co_return;
  Context& context = session.context();
  const Buffer own = share_of(words, session.rank(), session.size());
  co_await context.reserve(workspace, reserved_size(own.size()));
  const Buffer landing = workspace.allocate(own.size());
  co_await context.finish(workspace);

  std::vector<Task<>> scattering;
  std::vector<Task<>> gathering;
  for (const int peer : peers_of(session)) {
    const Payload theirs{share_of(words, peer, session.size()), Place::device};
    scattering.push_back(send_to(session, peer, id, theirs));
    gathering.push_back(send_to(session, peer, id, {own, Place::device}));
    gathering.push_back(receive_into(session, peer, id, theirs));
  }
  scattering.push_back(reduce_share(session, id, workspace, own, landing, reduction));
  co_await context.run_all(std::move(scattering));
  co_await context.run_all(std::move(gathering));
}

Task<> barrier(Session& session, CollectiveId id) { co_await all_gather(session, id, Bytes()); }

std::vector<Bytes> all_gather_now(const std::shared_ptr<Communicator>& communicator, Bytes bytes,
                                  const std::function<void()>& poll) {
  std::vector<Bytes> all;
  Context context(communicator->device(), std::make_shared<CudaMemoryResource>(),
                  std::make_shared<Budget>(0), {});
  Session session(context, communicator, communicator->courier().next_own_query());
  context.spawn(gather_into(session, std::move(bytes), all));
  while (!context.join_for(poll_interval)) {
    if (poll) poll();
  }
  context.throw_if_failed();
  return all;
}

}  // namespace headrace::comm
