// The measurements of `headrace bench shuffle`. All ranks make the same calls in the same order.
#pragma once

#include <cstddef>
#include <memory>

#include "headrace/comm/communicator.hpp"

namespace headrace::bench {

// What one rank sent to the others, and how long it took until it had all of theirs.
struct Exchange {
  double seconds = 0;
  u64 bytes = 0;
  u64 wire_bytes = 0;
};

struct BareRun {
  bool over_mpi;
  bool of_device_buffers;
  std::size_t message_bytes;
  std::size_t bytes;  // For each other rank.
};

// Each rank sends to all others and receives from them, in a tight loop on a transport of its own.
// The buffers are made once, and the bytes are neither packed nor kept.
Exchange time_bare_transport(const std::shared_ptr<comm::Communicator>& communicator, BareRun run);

struct ShuffleRun {
  bool is_compressible;
  std::size_t chunk_bytes;
  std::size_t bytes;  // For each rank, this one too.
};

// Each rank inserts chunks of four Int64 columns, an equal slice for each rank, while it extracts.
Exchange time_shuffle(const std::shared_ptr<comm::Communicator>& communicator, ShuffleRun run);

}  // namespace headrace::bench
