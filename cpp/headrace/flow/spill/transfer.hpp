// Copying chunks to a store and back, on the worker threads.
#pragma once

#include <memory>
#include <span>
#include <variant>
#include <vector>

#include "headrace/flow/context.hpp"
#include "headrace/flow/spill/image.hpp"
#include "headrace/flow/spill/store.hpp"

namespace headrace::spill {

using Resident = std::variant<Chunk, PackedChunk>;

struct Stored {
  struct Piece {
    std::size_t offset;
    Block block;
  };
  std::vector<Piece> pieces;
  Recipe recipe;

  // What `read_back` takes from a reservation.
  [[nodiscard]] std::size_t reservation() const;
};

// Blocks, but waits only for the device and the workers. It does without device memory if it must.
std::vector<std::shared_ptr<const Stored>> write_out(Context& context, Store& store,
                                                     std::span<const Resident> chunks);

// The chunk, complete.
Task<Chunk> read_back(Context& context, Workspace& workspace, const Stored& stored);

}  // namespace headrace::spill
