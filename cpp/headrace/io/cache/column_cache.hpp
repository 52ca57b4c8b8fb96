// Decoded columns of files, kept on the device in idle memory.
//
// A scan first claims the rows that are missing, so that nobody else reads them too, and then fills
// its claims without ever waiting for an operator. So any scan may wait for any claim. A block or a
// claim may go at any time, and whoever wanted it then reads the file.
//
// Each query has a turn, and makes room only by evicting blocks that were last used in earlier
// turns. So a scan that is larger than the cache keeps its first rows there, run after run.
#pragma once

#include <atomic>
#include <cstddef>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "headrace/flow/signal.hpp"
#include "headrace/io/cache/block_index.hpp"
#include "headrace/memory/idle_memory.hpp"

namespace headrace {

// Thread-safe.
class ColumnCache final : public IdleMemory {
 public:
  using BlockPtr = BlockIndex::BlockPtr;

  static std::shared_ptr<ColumnCache> make(Device& device, std::shared_ptr<Budget> budget,
                                           std::optional<std::size_t> capacity);
  ColumnCache(Device& device, std::shared_ptr<Budget> budget, std::optional<std::size_t> capacity);
  // The default pool gives a large cache's memory back to the driver.
  ~ColumnCache() override;

  u64 next_turn() { return ++turns_; }
  [[nodiscard]] std::size_t bytes() const;

  struct Scan {
    Scan(const parquet::Catalog& catalog, const Schema& schema, u64 turn, FileTime settled);
    [[nodiscard]] GroupSpan from(std::size_t group) const {
      return {&catalog, group, catalog.groups.size()};
    }

    const parquet::Catalog& catalog;
    const Schema& schema;
    std::vector<std::string> keys;  // Of the columns.
    u64 turn;
    FileTime settled;  // Files that have changed since are not claimed.
  };

  struct Claim {
    GroupSpan span;
    std::vector<std::size_t> columns;  // Of the scan.
    std::vector<BlockPtr> blocks{};    // One for each of those.
  };

  // Claims the first missing rows, as far as they are likely to fit. Each claim must be published
  // or withdrawn. Those of the steps that can fail do so if the claim has gone or does not fit.
  std::vector<Claim> claim(const Scan& scan);
  bool add_rows(const Claim& claim, const Chunk& chunk);
  std::optional<std::vector<std::vector<Column>>> take_rows(const Claim& claim);
  bool resize(const Claim& claim, const std::vector<std::size_t>& bytes, u64 turn);
  void publish(const Claim& claim, std::vector<EncodedColumn> columns);
  void withdraw(const std::vector<Claim>& claims);

  // Nothing unless that much of the budget is idle, or can be made so.
  std::optional<Reservation> reserve(std::size_t bytes, u64 turn);

  // The groups from `first` on, as far as they make one chunk, or as far as they must be read.
  struct Run {
    GroupSpan span;
    std::vector<BlockIndex::Place> places{};  // For each column, unless they must be read.
  };
  Task<Run> find(const Context& context, const Scan& scan, std::size_t first);
  // Some rows of a run, unless a block has gone since.
  std::optional<Chunk> slice(const Run& run, i64 offset, i64 rows) const;
  // Makes those who wait in `find` look whether their query has failed.
  void wake();

  void drop(const BlockPtr& block);
  bool evict(std::size_t bytes) override;
  bool yield(std::size_t bytes) override;

 private:
  // Freeing memory runs others' code, so what is dropped under the lock is freed after it.
  using Litter = std::vector<CacheBlock>;

  bool touch(const Scan& scan, Litter& litter);
  [[nodiscard]] std::size_t room_for(u64 turn) const;
  [[nodiscard]] std::vector<Claim> missing_in(const Scan& scan, GroupSpan piece) const;
  [[nodiscard]] Run locate(const Scan& scan, std::size_t first) const;
  void discard(const BlockPtr& block, Litter& litter);
  std::size_t discard_oldest(std::size_t bytes, u64 before_turn, Litter& litter);
  bool discard_claims(Litter& litter);

  Device& device_;
  std::shared_ptr<Budget> budget_;
  std::size_t limit_;  // The budget's, or the device's size if that is less.
  std::size_t capacity_;
  std::atomic<u64> turns_ = 0;

  mutable std::mutex mutex_;
  BlockIndex index_;
  std::vector<BlockPtr> blocks_;   // Claimed or ready, in the order in which they were claimed.
  std::size_t underestimate_ = 0;  // The most by which a claim has outgrown the room for it.
  Signal changed_;
};

}  // namespace headrace
