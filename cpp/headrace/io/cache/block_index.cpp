#include "headrace/io/cache/block_index.hpp"

#include <algorithm>
#include <set>

namespace headrace {

i64 GroupSpan::rows() const {
  i64 rows = 0;
  for (const parquet::GroupRows& group : groups()) rows += group.end - group.begin;
  return rows;
}

std::size_t GroupSpan::gaps() const {
  std::size_t gaps = 0;
  for (std::size_t i = first + 1; i < end; ++i) {
    const parquet::GroupRows& before = catalog->groups[i - 1];
    if (catalog->groups[i].position != before.position + before.group_rows) ++gaps;
  }
  return gaps;
}

const BlockIndex::Extents* BlockIndex::extents_of(const FileVersion& version,
                                                  const std::string& key) const {
  const auto file = files_.find(id_of(version));
  if (file == files_.end() || file->second.version != version) return nullptr;
  const auto column = file->second.columns.find(key);
  return column == file->second.columns.end() ? nullptr : &column->second;
}

BlockIndex::Place BlockIndex::locate(const std::string& key, GroupSpan span) const {
  Place place{nullptr, 0, span.first};
  const Extents* extents = nullptr;
  const Extent* extent = nullptr;
  u32 file = ~0U;
  i64 next_offset = 0;
  for (const parquet::GroupRows& group : span.groups()) {
    const i64 begin = group.first_row + group.begin;
    if (std::exchange(file, group.file) != group.file) {
      extents = extents_of(span.catalog->versions[file], key);
      extent = nullptr;
    }
    if (extents != nullptr && (extent == nullptr || begin >= extent->end)) {
      const auto found = extents->upper_bound(begin);
      extent = found != extents->end() && found->second.begin <= begin ? &found->second : nullptr;
    }
    const CacheBlock* block = extent != nullptr ? extent->block.get() : nullptr;
    const i64 offset = extent != nullptr ? extent->offset + (begin - extent->begin) : 0;
    if (place.end == span.first) {
      if (extent != nullptr) place = {extent->block, offset, span.first};
    } else if (block != place.block.get() || (block != nullptr && offset != next_offset)) {
      break;
    }
    next_offset = offset + (group.end - group.begin);
    ++place.end;
  }
  return place;
}

void BlockIndex::add(const BlockPtr& block, GroupSpan span) {
  i64 offset = 0;
  for (const parquet::GroupRows& group : span.groups()) {
    const FileVersion& version = span.catalog->versions[group.file];
    Extent extent{group.first_row, group.first_row + group.group_rows, offset, block};
    offset += group.group_rows;
    File& file = files_.try_emplace(id_of(version), File{version}).first->second;
    if (file.version != version) continue;
    Extents& extents = file.columns[block->key];
    const auto next = extents.upper_bound(extent.begin);
    if (next != extents.end() && next->second.begin < extent.end) continue;
    const auto before = extents.find(extent.begin);
    if (before != extents.end() && before->second.block == block &&
        before->second.offset + (extent.begin - before->second.begin) == extent.offset) {
      extent = {before->second.begin, extent.end, before->second.offset, block};
      extents.erase(before);
    }
    extents.emplace(extent.end, extent);
    if (block->files.empty() || block->files.back() != version) block->files.push_back(version);
  }
}

void BlockIndex::remove(const CacheBlock& block) {
  for (const FileVersion& version : block.files) {
    const auto file = files_.find(id_of(version));
    if (file == files_.end()) continue;
    auto& columns = file->second.columns;
    std::erase_if(columns[block.key],
                  [&](const auto& extent) { return extent.second.block.get() == &block; });
    if (columns[block.key].empty()) columns.erase(block.key);
    if (columns.empty()) files_.erase(file);
  }
}

std::vector<BlockIndex::BlockPtr> BlockIndex::update(const FileVersion& version) {
  const auto file = files_.find(id_of(version));
  if (file == files_.end() || file->second.version == version) return {};
  std::set<BlockPtr> blocks;
  for (const auto& [key, extents] : file->second.columns) {
    for (const auto& [end, extent] : extents) blocks.insert(extent.block);
  }
  std::vector<BlockPtr> unreachable;
  for (const BlockPtr& block : blocks) {
    std::erase(block->files, file->second.version);
    if (block->files.empty()) unreachable.push_back(block);
  }
  files_.erase(file);
  return unreachable;
}

}  // namespace headrace
