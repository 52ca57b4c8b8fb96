#include "headrace/operators/partitions.hpp"

#include <deque>
#include <utility>

#include "headrace/compute/gather.hpp"
#include "headrace/compute/partition.hpp"

namespace headrace {
namespace {

// Flat, since every piece would otherwise carry a copy of the whole dictionary.
Task<Chunk> reorder(Context& context, Workspace& workspace, const Chunk& chunk, Buffer order) {
  co_await context.reserve(workspace, select_rows_reservation(chunk, chunk.rows) +
                                          columns_reservation(chunk.types(), chunk.rows));
  Chunk result = select_rows(workspace, chunk, order);
  for (Column& column : result.columns) column = flatten(workspace, column);
  co_return result;
}

std::size_t measuring_reservation(const std::vector<Chunk>& pieces) {
  std::size_t bytes = 0;
  for (const Chunk& piece : pieces) {
    for (const Column& column : piece.columns) {
      if (holds_views(column.type)) bytes += HeapMove::reservation(piece.rows);
    }
  }
  return bytes;
}

// One wait for the device measures all the pieces, and another packs them.
Task<std::vector<PackedChunk>> pack_each(Context& context, Workspace& workspace,
                                         std::vector<Chunk> pieces) {
  co_await context.reserve(workspace, measuring_reservation(pieces));
  std::deque<Packer> packers;
  for (Chunk& piece : pieces) packers.emplace_back(workspace, std::move(piece));
  co_await context.finish(workspace);

  std::size_t bytes = 0;
  for (const Packer& packer : packers) bytes += reserved_size(packer.packed_bytes());
  co_await context.reserve(workspace, bytes);
  std::vector<PackedChunk> packed;
  packed.reserve(packers.size());
  for (const Packer& packer : packers) packed.push_back(packer.pack(workspace));
  workspace.release_reservation();
  co_await context.finish(workspace);
  co_return packed;
}

}  // namespace

Partitions::Partitions(Context& context, std::vector<int> keys, int count, int level)
    : context_(context), keys_(std::move(keys)), level_(level) {
  expect(count > 0, "there is at least one partition");
  partitions_.resize(count);
}

i64 Partitions::rows(int partition) const {
  const std::lock_guard lock(mutex_);
  i64 total = 0;
  for (const PackedChunk& piece : partitions_.at(partition)) total += piece.layout.rows;
  return total;
}

std::size_t Partitions::bytes(int partition) const {
  const std::lock_guard lock(mutex_);
  std::size_t total = 0;
  for (const PackedChunk& piece : partitions_.at(partition)) total += piece.data.size();
  return total;
}

Task<> Partitions::add(Workspace& workspace, Chunk chunk) {
  if (chunk.rows == 0) co_return;
  const PartitionHash hash{static_cast<u32>(count()), static_cast<u32>(level_),
                           context_.settings().hash_mask};
  co_await context_.reserve(workspace, partition_reservation(chunk.rows, keys_.size(), hash.count));
  PartitionedRows split = partition_rows(workspace, chunk, keys_, hash);
  const Buffer ends = workspace.download(split.ends);
  const Chunk ordered = co_await reorder(context_, workspace, chunk, std::move(split.rows));
  co_await context_.finish(workspace);
  chunk = {};

  std::vector<Chunk> pieces;
  std::vector<int> owners;
  u32 begin = 0;
  for (int partition = 0; partition < count(); ++partition) {
    const u32 end = ends.as<u32>()[partition];
    if (end == begin) continue;
    pieces.push_back(ordered.slice(begin, end - begin));
    owners.push_back(partition);
    begin = end;
  }
  std::vector<PackedChunk> packed = co_await pack_each(context_, workspace, std::move(pieces));
  const std::lock_guard lock(mutex_);
  for (std::size_t i = 0; i < packed.size(); ++i) {
    partitions_[owners[i]].push_back(std::move(packed[i]));
  }
}

std::vector<Chunk> Partitions::take(Workspace& workspace, int partition) {
  std::vector<PackedChunk> pieces;
  {
    const std::lock_guard lock(mutex_);
    pieces.swap(partitions_.at(partition));
  }
  std::vector<Chunk> chunks;
  chunks.reserve(pieces.size());
  for (PackedChunk& piece : pieces) chunks.push_back(unpack(workspace.stream(), piece));
  return chunks;
}

}  // namespace headrace
