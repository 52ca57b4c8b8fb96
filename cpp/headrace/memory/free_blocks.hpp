// The free blocks of a pool, in two-level segregated lists (TLSF). Adding and taking a block take
// constant time, and neighbours always coalesce. Nothing is stored in the memory itself.
#pragma once

#include <array>
#include <cstddef>
#include <deque>
#include <unordered_set>
#include <vector>

#include "headrace/device/portable.hpp"
#include "headrace/memory/address_map.hpp"

namespace headrace {

struct Block {
  u8* start;
  std::size_t bytes;

  [[nodiscard]] u8* end() const { return start + bytes; }
};

// Sizes are multiples of `allocation_alignment`, and not 0.
class FreeBlocks {
 public:
  FreeBlocks() = default;
  FreeBlocks(const FreeBlocks&) = delete;
  FreeBlocks& operator=(const FreeBlocks&) = delete;

  void add(Block block);
  // Null if none is found. `take` may overlook a block that fits by less than a sixteenth.
  u8* take(std::size_t bytes);
  u8* search_and_take(std::size_t bytes);
  // Removes a part of the free block that begins at `start`.
  void cut(u8* start, Block part);

  // Blocks never coalesce across a barrier.
  void add_barrier(u8* address) { barriers_.insert(address); }
  void remove_barrier(u8* address) { barriers_.erase(address); }

  // The size of the free block that begins there, or 0.
  [[nodiscard]] std::size_t bytes_at(u8* start) const;
  [[nodiscard]] std::vector<Block> in_address_order() const;

 private:
  static constexpr unsigned step_bits = 4;
  static constexpr unsigned steps = 1U << step_bits;
  static constexpr unsigned levels = 64;

  struct Node {
    Block block;
    Node* previous;
    Node* next;
  };

  static unsigned list_of(std::size_t bytes);
  [[nodiscard]] Node* first_above(unsigned list) const;
  u8* take_front(Node& node, std::size_t bytes);
  [[nodiscard]] bool is_barrier(u8* address) const;
  void move_start(Node& node, u8* start);
  void move_end(Node& node, u8* end);
  void insert(Block block);
  Block remove(Node& node);
  void link(Node& node);
  void unlink(Node& node);

  std::deque<Node> nodes_;
  Node* unused_nodes_ = nullptr;
  AddressMap<Node> by_start_;
  AddressMap<Node> by_end_;
  std::unordered_set<u8*> barriers_;
  std::array<Node*, std::size_t{levels} * steps> lists_{};
  u64 filled_levels_ = 0;
  std::array<u32, levels> filled_steps_{};
};

}  // namespace headrace
