// Gives one channel's chunks to several readers, who may start, read and leave in any order.
// The input is read whenever some reader has run out, and the others queue what they have not yet
// taken, without a bound and free to spill. So no reader ever waits for another.
#pragma once

#include <cstddef>
#include <deque>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "headrace/flow/channel.hpp"

namespace headrace {

// It must outlive its query's actors.
class Share {
 public:
  Share(Context& context, Channel& input, std::size_t readers);

  // The actor that sends a reader every chunk, in the order in which the input delivers them.
  Task<> serve(std::size_t reader, Channel& output);

  // The reader wants no more, whether or not it has been served. Its queue is dropped.
  void leave(std::size_t reader);

 private:
  using Shared = std::shared_ptr<Spillable>;
  struct Reader {
    std::deque<Shared> queue;
    bool has_left = false;
  };

  // Both give null at the end.
  Task<Shared> next(Reader& reader, Workspace& workspace);
  Task<Shared> fetch(Workspace& workspace);
  bool has_backlog();

  Context& context_;
  Channel& input_;

  std::mutex mutex_;
  std::vector<Reader> readers_;
  bool fetching_ = false;
  bool ended_ = false;
  Signal changed_;
};

}  // namespace headrace
