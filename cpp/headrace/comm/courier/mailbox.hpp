// Where the courier's thread leaves things for a query's coroutines.
#pragma once

#include <deque>
#include <exception>
#include <map>
#include <mutex>
#include <optional>
#include <set>
#include <utility>

#include "headrace/comm/session.hpp"
#include "headrace/flow/signal.hpp"

namespace headrace::comm {

// The end of a transfer. It always comes, and only once the courier has let go of the buffer.
class Completion {
 public:
  explicit Completion(Runtime& runtime) : ended_(runtime) {}

  void set(bool has_moved, std::exception_ptr error = nullptr);
  // Whether the payload has moved. Throws the error, if there is one.
  Task<bool> wait();

 private:
  std::mutex mutex_;
  Signal ended_;
  std::optional<bool> has_moved_;
  std::exception_ptr error_;
};

// One query's letters, which may arrive before the query starts here.
class Mailbox {
 public:
  explicit Mailbox(Runtime& runtime) : runtime_(runtime), someone_left_(runtime) {}

  void deliver(CollectiveId id, Letter letter);
  void note_left(int peer);
  // For waiters to see that the query has failed.
  void wake_all();

  // Nothing if the source has left without sending one. These throw once the query fails.
  Task<std::optional<Letter>> receive(Context& context, int source, CollectiveId id);
  Task<> wait_until_left(Context& context, int peer);

  // Whether `receive` would return at once.
  [[nodiscard]] bool has_news(int source, CollectiveId id) const;

 private:
  using Key = std::pair<int, CollectiveId>;
  struct Tray {
    explicit Tray(Runtime& runtime) : filled(runtime) {}
    std::deque<Letter> letters;
    Signal filled;
  };

  Runtime& runtime_;
  mutable std::mutex mutex_;
  std::map<Key, Tray> trays_;  // One with letters has no sleepers.
  std::set<int> left_;
  Signal someone_left_;
};

}  // namespace headrace::comm
