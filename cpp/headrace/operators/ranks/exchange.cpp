#include "headrace/operators/ranks/exchange.hpp"

#include <algorithm>
#include <memory>
#include <utility>

#include "headrace/compute/gather.hpp"
#include "headrace/compute/partition.hpp"

namespace headrace {
namespace {

// Beyond any level at which an operator splits its own rows, so that those hashes are unrelated.
constexpr u32 rank_hash_level = ~u32{0};
constexpr std::size_t scratch_bytes_per_split_row = 2 * sizeof(u64);

Task<SplitChunk> split_as(Context& context, Workspace& workspace, const Chunk& chunk,
                          PartitionedRows order) {
  const Buffer ends = workspace.download(order.ends);
  co_await context.reserve(workspace, select_rows_reservation(chunk, chunk.rows));
  SplitChunk split{select_rows(workspace, chunk, order.rows), {}};
  workspace.release_reservation();
  co_await context.finish(workspace);
  split.ends.assign(ends.as<u32>(), ends.as<u32>() + (order.ends.size() / sizeof(u32)));
  co_return split;
}

Task<> gather_through(Context& context, std::unique_ptr<Exchange> exchange, Channel& input,
                      Channel& output) {
  Workspace workspace = context.workspace();
  for (;;) {
    std::optional<Message> message = co_await input.receive();
    if (!message) break;
    co_await exchange->send(workspace, 0, std::move(message->chunk));
    workspace.release_reservation();
  }
  exchange->finish();
  co_await exchange->deliver(output, true);
}

}  // namespace

Chunk SplitChunk::parts(std::size_t first, std::size_t last) const {
  const i64 begin = first == 0 ? 0 : ends[first - 1];
  return ends[last] == begin ? Chunk{} : rows.slice(begin, ends[last] - begin);
}

Task<SplitChunk> split_by_range(Context& context, Workspace& workspace, const Chunk& chunk,
                                const std::vector<SortKey>& keys, const Chunk& bounds) {
  const auto parts = static_cast<u32>((2 * bounds.rows) + 1);
  co_await context.reserve(workspace, partition_reservation(chunk.rows, keys.size(), parts));
  PartitionedRows order = partition_rows(workspace, chunk, keys, bounds);
  SplitChunk split = co_await split_as(context, workspace, chunk, std::move(order));
  co_return split;
}

std::vector<Chunk> short_slices(const Context& context, const Chunk& chunk) {
  const std::size_t row_bytes = std::max(row_bytes_of(chunk.types()), scratch_bytes_per_split_row);
  const i64 count = divide_up(chunk.rows, rows_per_chunk(context, row_bytes));
  std::vector<Chunk> slices;
  for (i64 i = 0; i < count; ++i) {
    const i64 first = chunk.rows * i / count;
    slices.push_back(chunk.slice(first, (chunk.rows * (i + 1) / count) - first));
  }
  return slices;
}

Exchange::Exchange(Peers& peers)
    : peers_(peers), shuffle_(peers.session(), peers.next_id(), peers.count()) {}

Task<> Exchange::send(Workspace& workspace, int rank, Chunk chunk) {
  return shuffle_.insert(workspace, sent_++, rank, std::move(chunk));
}

Task<> Exchange::send(Workspace& workspace, std::vector<comm::Piece> pieces) {
  return shuffle_.insert(workspace, sent_++, std::move(pieces));
}

Task<> Exchange::send_to_all(Workspace& workspace, Chunk chunk) {
  return shuffle_.broadcast(workspace, sent_++, std::move(chunk));
}

Task<> Exchange::send_by_hash(Workspace& workspace, Chunk chunk, const std::vector<int>& keys) {
  Context& context = peers_.context();
  const PartitionHash hash{static_cast<u32>(peers_.count()), rank_hash_level,
                           context.settings().hash_mask};
  for (const Chunk& slice : short_slices(context, chunk)) {
    co_await context.reserve(workspace, partition_reservation(slice.rows, keys.size(), hash.count));
    PartitionedRows order = partition_rows(workspace, slice, keys, hash);
    const SplitChunk split = co_await split_as(context, workspace, slice, std::move(order));
    std::vector<comm::Piece> pieces;
    pieces.reserve(hash.count);
    for (int rank = 0; rank < peers_.count(); ++rank) {
      pieces.push_back({rank, split.parts(rank, rank)});
    }
    co_await send(workspace, std::move(pieces));
  }
}

Task<> Exchange::send_by_position(Workspace& workspace, const Chunk& chunk, i64 first,
                                  const std::vector<Positions>& wanted) {
  std::vector<comm::Piece> pieces;
  for (int rank = 0; rank < peers_.count(); ++rank) {
    const i64 begin = std::max<i64>(wanted[rank].begin - first, 0);
    const i64 end = std::min(wanted[rank].end - first, chunk.rows);
    if (begin < end) pieces.push_back({rank, chunk.slice(begin, end - begin)});
  }
  return send(workspace, std::move(pieces));
}

Task<std::vector<comm::Delivery>> Exchange::wait_for_all() {
  co_await shuffle_.wait();
  std::vector<comm::Delivery> arrived = shuffle_.extract(peers_.rank());
  for (const comm::Delivery& delivery : arrived) peers_.note_received(delivery.chunk.rows());
  co_return arrived;
}

Task<> Exchange::deliver(Channel& output, bool in_order) {
  bool is_wanted = true;
  for (u64 sequence = 0; is_wanted; ++sequence) {
    Task<std::optional<comm::Delivery>> waiting =
        in_order ? shuffle_.next_in_order() : shuffle_.next();
    std::optional<comm::Delivery> next = co_await waiting;
    if (!next) break;
    peers_.note_received(next->chunk.rows());
    is_wanted = co_await output.send(sequence, std::move(next->chunk));
  }
  if (!is_wanted) shuffle_.abandon();
  output.close();
}

Task<> gather_on_first_rank(Peers& peers, Channel& input, Channel& output) {
  peers.note_distribution("gather");
  // Made now, so that gathers that run side by side are named alike on all ranks.
  return gather_through(peers.context(), std::make_unique<Exchange>(peers), input, output);
}

Task<> run_between(Task<> operation, std::vector<Channel*> inputs, Channel* output) {
  co_await operation;
  for (Channel* input : inputs) input->abandon();
  if (output != nullptr) output->close();
}

}  // namespace headrace
