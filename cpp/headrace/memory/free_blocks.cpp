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
  Node* before = is_barrier(block.start) ? nullptr : by_end_.find(block.start);
  Node* after = is_barrier(block.end()) ? nullptr : by_start_.find(block.end());
  if (before != nullptr) {
    move_end(*before, after != nullptr ? remove(*after).end() : block.end());
  } else if (after != nullptr) {
    move_start(*after, block.start);
  } else {
    insert(block);
  }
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
  const Block whole = remove(*by_start_.find(start));
  if (part.start > start) insert({start, static_cast<std::size_t>(part.start - start)});
  if (part.end() < whole.end()) {
    insert({part.end(), static_cast<std::size_t>(whole.end() - part.end())});
  }
}

std::size_t FreeBlocks::bytes_at(u8* start) const {
  const Node* node = by_start_.find(start);
  return node == nullptr ? 0 : node->block.bytes;
}

std::vector<Block> FreeBlocks::in_address_order() const {
  std::vector<Block> blocks;
  for (const Node& node : nodes_) {
    if (node.block.bytes != 0) blocks.push_back(node.block);
  }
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
  move_start(node, start + bytes);
  return start;
}

bool FreeBlocks::is_barrier(u8* address) const {
  return !barriers_.empty() && barriers_.contains(address);
}

void FreeBlocks::move_start(Node& node, u8* start) {
  unlink(node);
  by_start_.erase(node.block.start);
  node.block = {start, static_cast<std::size_t>(node.block.end() - start)};
  by_start_.insert(start, &node);
  link(node);
}

void FreeBlocks::move_end(Node& node, u8* end) {
  unlink(node);
  by_end_.erase(node.block.end());
  node.block.bytes = end - node.block.start;
  by_end_.insert(end, &node);
  link(node);
}

void FreeBlocks::insert(Block block) {
  if (unused_nodes_ == nullptr) unused_nodes_ = &nodes_.emplace_back();
  Node& node = *unused_nodes_;
  unused_nodes_ = node.next;
  node.block = block;
  by_start_.insert(block.start, &node);
  by_end_.insert(block.end(), &node);
  link(node);
}

Block FreeBlocks::remove(Node& node) {
  unlink(node);
  by_start_.erase(node.block.start);
  by_end_.erase(node.block.end());
  node.next = std::exchange(unused_nodes_, &node);
  return std::exchange(node.block, {});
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
