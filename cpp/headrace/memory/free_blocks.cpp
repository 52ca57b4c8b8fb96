#include "headrace/memory/free_blocks.hpp"

#include <algorithm>
#include <bit>
#include <utility>

namespace headrace {

// A level is a power of two, and its steps divide it evenly.
unsigned FreeBlocks::list_of(std::size_t bytes) {
  const unsigned level = std::bit_width(bytes) - 1;
  return (level * steps) + ((bytes >> (level - step_bits)) % steps);
}

void FreeBlocks::add(Block block) {
  const auto after = by_start_.find(block.end());
  if (after != by_start_.end() && !barriers_.contains(block.end())) {
    block.bytes += remove(*after->second).bytes;
  }
  const auto before = by_end_.find(block.start);
  if (before != by_end_.end() && !barriers_.contains(block.start)) {
    const Block neighbour = remove(before->second);
    block = {neighbour.start, neighbour.bytes + block.bytes};
  }
  insert(block);
}

u8* FreeBlocks::take(std::size_t bytes) {
  const unsigned list = list_of(bytes);
  Node* node = lists_[list];
  if (node == nullptr || node->block.bytes < bytes) node = first_above(list);
  return node == nullptr ? nullptr : take_front(*node, bytes);
}

u8* FreeBlocks::search_and_take(std::size_t bytes) {
  for (Node* node = lists_[list_of(bytes)]; node != nullptr; node = node->next) {
    if (node->block.bytes >= bytes) return take_front(*node, bytes);
  }
  return take(bytes);
}

void FreeBlocks::cut(u8* start, Block part) {
  const Block whole = remove(*by_start_.at(start));
  if (part.start > start) insert({start, static_cast<std::size_t>(part.start - start)});
  if (part.end() < whole.end()) {
    insert({part.end(), static_cast<std::size_t>(whole.end() - part.end())});
  }
}

std::size_t FreeBlocks::bytes_at(u8* start) const {
  const auto entry = by_start_.find(start);
  return entry == by_start_.end() ? 0 : entry->second->block.bytes;
}

std::vector<Block> FreeBlocks::in_address_order() const {
  std::vector<Block> blocks;
  blocks.reserve(by_end_.size());
  for (const auto& [end, node] : by_end_) blocks.push_back(node.block);
  std::ranges::sort(blocks, {}, &Block::start);
  return blocks;
}

FreeBlocks::Node* FreeBlocks::first_above(unsigned list) const {
  unsigned level = list / steps;
  u32 filled = filled_steps_[level] & (~u32{1} << (list % steps));
  if (filled == 0) {
    const u64 higher = filled_levels_ & (~u64{1} << level);
    if (higher == 0) return nullptr;
    level = std::countr_zero(higher);
    filled = filled_steps_[level];
  }
  return lists_[(level * steps) + std::countr_zero(filled)];
}

u8* FreeBlocks::take_front(Node& node, std::size_t bytes) {
  if (node.block.bytes == bytes) return remove(node).start;
  u8* start = node.block.start;
  unlink(node);
  node.block = {start + bytes, node.block.bytes - bytes};
  link(node);
  auto entry = by_start_.extract(start);
  entry.key() = node.block.start;
  by_start_.insert(std::move(entry));
  return start;
}

void FreeBlocks::insert(Block block) {
  Node& node = by_end_[block.end()];
  node.block = block;
  by_start_.emplace(block.start, &node);
  link(node);
}

Block FreeBlocks::remove(Node& node) {
  const Block block = node.block;
  unlink(node);
  by_start_.erase(block.start);
  by_end_.erase(block.end());
  return block;
}

void FreeBlocks::link(Node& node) {
  const unsigned list = list_of(node.block.bytes);
  node.previous = nullptr;
  node.next = std::exchange(lists_[list], &node);
  if (node.next != nullptr) node.next->previous = &node;
  filled_steps_[list / steps] |= u32{1} << (list % steps);
  filled_levels_ |= u64{1} << (list / steps);
}

void FreeBlocks::unlink(Node& node) {
  const unsigned list = list_of(node.block.bytes);
  (node.previous != nullptr ? node.previous->next : lists_[list]) = node.next;
  if (node.next != nullptr) node.next->previous = node.previous;
  if (lists_[list] != nullptr) return;
  filled_steps_[list / steps] &= ~(u32{1} << (list % steps));
  if (filled_steps_[list / steps] == 0) filled_levels_ &= ~(u64{1} << (list / steps));
}

}  // namespace headrace
