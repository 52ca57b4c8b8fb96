#include "headrace/io/parquet/page_codec.hpp"

#include <algorithm>

namespace headrace::parquet {
namespace {

u32 big_endian(std::span<const u8, 4> bytes) {
  return u32{bytes[0]} << 24 | u32{bytes[1]} << 16 | u32{bytes[2]} << 8 | bytes[3];
}

}  // namespace

std::vector<PageBlock> find_hadoop_blocks(FileSet& files, const FileRange& range,
                                          std::span<const u8> head, const PageHeader& page) {
  std::vector<PageBlock> blocks;
  u32 position = page.level_bytes();
  u32 unclaimed = page.value_bytes();
  while (position < page.compressed_bytes) {
    std::array<u8, 8> sizes{};
    if (page.compressed_bytes - position < sizes.size()) return {};
    const u64 offset = page.body_offset() + position;
    if (offset + sizes.size() <= head.size()) {
      std::ranges::copy(head.subspan(offset, sizes.size()), sizes.begin());
    } else {
      files.open(range.file)->read(range.offset + offset, sizes);
    }
    position += sizes.size();
    const PageBlock block{position, big_endian(std::span(sizes).last<4>()),
                          big_endian(std::span(sizes).first<4>())};
    if (block.compressed_bytes == 0 || block.compressed_bytes > page.compressed_bytes - position ||
        block.uncompressed_bytes > unclaimed) {
      return {};
    }
    position += block.compressed_bytes;
    unclaimed -= block.uncompressed_bytes;
    blocks.push_back(block);
  }
  if (unclaimed > 0) return {};
  return blocks;
}

}  // namespace headrace::parquet
