// Where spilled bytes lie: in host memory as far as its limit allows, and then on disk.
// The host memory is pageable and is reached through the workers' pinned rings, because pinning a
// gibibyte takes far longer than copying it.
#pragma once

#include <cstddef>
#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <vector>

#include "headrace/flow/spill/extents.hpp"
#include "headrace/flow/spill/file.hpp"

namespace headrace {

struct SpillOptions {
  std::size_t host_bytes = 0;
  std::string directory{};  // Empty if nothing may go to disk.
};

namespace spill {

class Store;

// Room for some bytes in one tier. Its store must outlive it.
class Block {
 public:
  Block(Block&&) noexcept = default;
  Block& operator=(Block&&) = delete;
  ~Block();

  [[nodiscard]] std::size_t bytes() const { return bytes_; }
  [[nodiscard]] bool is_on_disk() const { return file_ != nullptr; }

  // Both take all its bytes, and may block. Reading throws if the disk has changed them.
  void write(std::span<const u8> bytes);
  void read(std::span<u8> bytes) const;

 private:
  friend class Store;
  Block(Store& store, std::size_t bytes) : store_(&store), bytes_(bytes) {}

  Store* store_;
  std::size_t bytes_;
  std::vector<Extent> extents_;
  std::shared_ptr<const SpillFile> file_;
  u64 checksum_ = 0;
};

// Thread-safe.
class Store {
 public:
  explicit Store(SpillOptions options);
  Store(const Store&) = delete;
  Store& operator=(const Store&) = delete;
  ~Store();

  [[nodiscard]] bool is_enabled() const {
    return options_.host_bytes > 0 || !options_.directory.empty();
  }
  // Whether so many more bytes would not all fit in host memory.
  [[nodiscard]] bool would_overflow(std::size_t bytes) const;

  // Throws if no tier has room.
  Block allocate(std::size_t bytes);

  // If no host memory is in use, lets the system take it back.
  void rest();

 private:
  friend class Block;
  bool map_slabs_for(const Block& block);
  template <class Visit>
  void visit_host_runs(const Block& block, Visit visit) const;
  void release(Block& block);

  SpillOptions options_;
  mutable std::mutex mutex_;
  FreeExtents host_;
  FreeExtents disk_;
  std::vector<u8*> slabs_;
  bool is_resting_ = true;
  std::weak_ptr<const SpillFile> file_;  // It goes with its last block.
};

}  // namespace spill
}  // namespace headrace
