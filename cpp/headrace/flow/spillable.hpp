// A chunk at rest, which the engine may move to host memory or disk whenever device memory is
// short. Whatever keeps rows for longer than one step keeps them in one of these.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>

#include "headrace/compute/pack.hpp"
#include "headrace/flow/context.hpp"
#include "headrace/flow/task.hpp"

namespace headrace {

namespace spill {
struct Entry;
}

// One coroutine at a time may use it. One that was made from a `Chunk` also lets several peek and
// prefetch at once. It may be dropped at any time, also while it is being moved, but not after its
// context. Do not make one in a worker's job.
class Spillable {
 public:
  // What is needed soon stays on the device for as long as it can.
  enum class Need : std::uint8_t { later, soon };

  // The chunk is complete: no stream still writes it. This costs nothing until it is spilled.
  Spillable(Context& context, Chunk chunk, Need need = Need::later);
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
  // `take`, if that would need no work.
  std::optional<Chunk> take_if_ready();

 private:
  std::shared_ptr<spill::Entry> entry_;
};

}  // namespace headrace
