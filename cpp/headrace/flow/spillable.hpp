// A chunk at rest, which the engine may move to host memory or disk whenever device memory is
// short. Whatever keeps rows for longer than one step keeps them in one of these.
#pragma once

#include <cstddef>
#include <memory>

#include "headrace/compute/pack.hpp"
#include "headrace/flow/context.hpp"
#include "headrace/flow/task.hpp"

namespace headrace {

// One coroutine at a time may use it. It may be dropped at any time, also while it is being moved.
class Spillable {
 public:
  // The chunk is complete: no stream still writes it. This costs nothing until it is spilled.
  Spillable(Context& context, Chunk chunk);
  Spillable(Context& context, PackedChunk packed);
  Spillable(Spillable&& other) noexcept;
  Spillable& operator=(Spillable&& other) noexcept;
  ~Spillable();

  [[nodiscard]] i64 rows() const;

  // Starts to bring it back if there is memory to spare. Call it a few chunks ahead of need.
  void prefetch();

  // The chunk, complete and on the device, with the same rows but perhaps another layout. These
  // replace the workspace's reservation. `take` leaves nothing behind; after `peek` the rows can
  // be had again, and leave the device only once the caller has dropped its copy.
  Task<Chunk> take(Workspace& workspace);
  Task<Chunk> peek(Workspace& workspace);

 private:
  struct State;
  std::shared_ptr<State> state_;
};

}  // namespace headrace
