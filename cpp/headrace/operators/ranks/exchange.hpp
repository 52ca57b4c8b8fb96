// Moves one stream's rows between ranks. Chunks travel as values, never as dictionary codes.
#pragma once

#include <atomic>
#include <vector>

#include "headrace/comm/shuffle.hpp"
#include "headrace/compute/sort_key.hpp"
#include "headrace/operators/ranks/peers.hpp"
#include "headrace/operators/steps.hpp"

namespace headrace {

// A chunk's rows, part after part, and in their old order within each.
struct SplitChunk {
  Chunk rows;
  std::vector<i64> ends;

  // From part `first` to part `last`.
  [[nodiscard]] Chunk parts(std::size_t first, std::size_t last) const;
};

// `bounds` has a column for each key, and is sorted. Part 2i has the rows between bounds i - 1 and
// i, and part 2i + 1 those that tie with bound i, unless they tie with an earlier one.
Task<SplitChunk> split_by_range(Context& context, Workspace& workspace, const Chunk& chunk,
                                const std::vector<SortKey>& keys, const Chunk& bounds);

// Slices that are short enough to be split with a chunk's worth of scratch.
std::vector<Chunk> short_slices(const Context& context, const Chunk& chunk);

// In a whole ordered stream.
struct Positions {
  i64 begin = 0;
  i64 end = 0;
};

// Making one is a collective, and every rank must call `finish`. Sending waits only for the other
// ranks to have made theirs, and for their memory. Calls may overlap unless the order matters.
class Exchange {
 public:
  explicit Exchange(Peers& peers);

  Task<> send(Workspace& workspace, int rank, Chunk chunk);
  // A piece's partition is its rank. No rank may have two.
  Task<> send(Workspace& workspace, std::vector<comm::Piece> pieces);
  Task<> send_to_all(Workspace& workspace, Chunk chunk);
  // Equal keys of the same types go to the same rank, in every exchange.
  Task<> send_by_hash(Workspace& workspace, Chunk chunk, const std::vector<int>& keys);
  // Each rank gets the rows that it wants of a chunk whose first has this position.
  Task<> send_by_position(Workspace& workspace, const Chunk& chunk, i64 first,
                          const std::vector<Positions>& wanted);
  void finish() { shuffle_.finish(); }

  // Once all ranks have finished: what rank 0 sent here, in order, then what rank 1 did, and so on.
  Task<std::vector<comm::Delivery>> wait_for_all();
  // Fills the channel and closes it. Unless `in_order`, chunks go as soon as they arrive.
  Task<> deliver(Channel& output, bool in_order);

 private:
  Peers& peers_;
  comm::Shuffle shuffle_;
  std::atomic<u64> sent_ = 0;
};

// The rows of all ranks, in order, fill `output` on rank 0. It is closed on all.
Task<> gather_on_first_rank(Peers& peers, Channel& input, Channel& output);

// Runs an operator that was given inner channels, and then ends them as its stage would.
Task<> run_between(Task<> operation, std::vector<Channel*> inputs, Channel* output = nullptr);

}  // namespace headrace
