// Hands frames to a scan one at a time, from a thread that is not the runtime's. Frames are dropped
// only by `offer` and with the stream, since Python objects may own their memory.
#pragma once

#include <mutex>
#include <optional>

#include "headrace/column/arrow_import.hpp"
#include "headrace/flow/context.hpp"
#include "headrace/flow/signal.hpp"
#include "headrace/io/doorbell.hpp"

namespace headrace {

class FrameStream {
 public:
  struct Batch {
    HostFrame frame;
    i64 rows = 0;  // A frame without columns cannot tell.
  };

  // For the scan. A batch is valid until the next call, and null marks the end.
  Task<const Batch*> next(Context& context);

  // For the producer. Each ring wants one of `offer`, `end` and `fail`, unless it is closed.
  [[nodiscard]] const Doorbell& doorbell() const { return doorbell_; }
  [[nodiscard]] bool is_closed();
  void offer(Batch batch);
  void end() { answer(State::ended); }
  void fail() { answer(State::failed); }

  // No more is wanted.
  void close();

 private:
  enum class State : u8 { waiting, offered, ended, failed };

  void answer(State state);

  Doorbell doorbell_;
  std::mutex mutex_;
  State state_ = State::offered;
  bool is_closed_ = false;
  std::optional<Batch> batch_;
  std::optional<Signal> changed_;
};

}  // namespace headrace
