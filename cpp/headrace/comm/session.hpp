// One query's use of a communicator: asynchronous messages between ranks, on which the collectives
// are built. If the query fails on one rank, it fails on all with the same kind of error, and with
// "rank N: " before the message.
//
// A wait for memory is hopeless only once every rank stands still and nothing is on its way.
#pragma once

#include <compare>
#include <cstddef>
#include <map>
#include <memory>
#include <mutex>
#include <optional>

#include "headrace/comm/communicator.hpp"
#include "headrace/comm/payload.hpp"
#include "headrace/flow/context.hpp"

namespace headrace::comm {

class Completion;
class Mailbox;

// Names a collective within its query, so that ranks may start theirs in any order. It is the same
// on all ranks, and is used once.
struct CollectiveId {
  u32 operator_id = 0;
  u32 step = 0;

  auto operator<=>(const CollectiveId&) const = default;
};

// A message that has arrived. Its payload is with the sender until it is fetched or declined.
struct Letter {
  int source = 0;
  Bytes header{};
  std::size_t payload_bytes = 0;
  u64 ticket = 0;               // 0 if it was posted, and has no payload.
  std::size_t piece_bytes = 0;  // The most that the sender can send at once.
};

// Between this rank and the others. What a rank keeps for itself does not count.
struct Traffic {
  u64 bytes_sent = 0;  // Before compression.
  u64 bytes_received = 0;
  u64 wire_bytes_sent = 0;

  Traffic& operator+=(const Traffic& more) {
    bytes_sent += more.bytes_sent;
    bytes_received += more.bytes_received;
    wire_bytes_sent += more.wire_bytes_sent;
    return *this;
  }
};

// Make it after the context and before its first actor. Drop it after the last actor has ended, and
// before the context. Any number of coroutines may use it at once.
class Session {
 public:
  // `query` is the same on all ranks, is below 2^63, and is used once on a communicator.
  Session(Context& context, std::shared_ptr<Communicator> communicator, u64 query);
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;
  ~Session();

  [[nodiscard]] Context& context() const { return context_; }
  [[nodiscard]] Communicator& communicator() const { return *communicator_; }
  [[nodiscard]] int rank() const { return communicator_->rank(); }
  [[nodiscard]] int size() const { return communicator_->size(); }

  // Messages from one rank to another arrive in order. `peer` is never this rank.
  void post(int peer, CollectiveId id, const Bytes& header);
  // Returns once the peer has fetched the payload, or false if it did not want it.
  Task<bool> send(int peer, CollectiveId id, Bytes header, Payload payload);

  // The next letter from this rank. Fails if that rank has ended the query without sending one.
  Task<Letter> receive(int source, CollectiveId id);
  // `target` has the size of the payload.
  Task<> fetch(const Letter& letter, Payload target);
  void decline(const Letter& letter);

  // Of all collectives, or of one operator's.
  [[nodiscard]] Traffic traffic(std::optional<u32> operator_id = std::nullopt) const;
  void count(CollectiveId id, const Traffic& traffic);

  // For the rest of this layer.
  [[nodiscard]] Mailbox& mailbox() const { return *mailbox_; }
  // `send`, but the letter is on its way when this returns.
  std::shared_ptr<Completion> offer(int peer, CollectiveId id, Bytes header, Payload payload);

 private:
  Context& context_;
  std::shared_ptr<Communicator> communicator_;
  u64 query_;
  std::shared_ptr<Mailbox> mailbox_;
  mutable std::mutex traffic_mutex_;
  std::map<u32, Traffic> traffic_;
};

}  // namespace headrace::comm
