// Page headers, and the walk from one to the next.
// A header that is returned has sizes that agree with each other and with its range.
#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <vector>

#include "headrace/io/input_file.hpp"
#include "headrace/io/parquet/format.hpp"
#include "headrace/io/range_upload.hpp"

namespace headrace::parquet {

// A part of a page's values that is compressed by itself.
struct PageBlock {
  u32 offset;  // In the page's body.
  u32 compressed_bytes;
  u32 uncompressed_bytes;
};

struct PageHeader {
  PageType type = PageType::index_page;
  Encoding encoding = Encoding::plain;
  Encoding level_encoding = Encoding::rle;
  Encoding repetition_encoding = Encoding::rle;
  u32 values = 0;  // With the nulls.
  u32 compressed_bytes = 0;
  u32 uncompressed_bytes = 0;
  // Version 2 only. The levels come first, and are never compressed.
  u32 repetition_bytes = 0;
  u32 definition_bytes = 0;
  bool is_compressed = true;

  u32 header_bytes = 0;
  u64 offset = 0;                   // Of the header, in its range.
  std::vector<PageBlock> blocks{};  // Only if the values are framed, and the page was fetched.

  [[nodiscard]] bool is_data() const {
    return type == PageType::data_page || type == PageType::data_page_v2;
  }
  [[nodiscard]] u32 level_bytes() const { return repetition_bytes + definition_bytes; }
  [[nodiscard]] u32 value_bytes() const { return uncompressed_bytes - level_bytes(); }
  [[nodiscard]] u64 body_offset() const { return offset + header_bytes; }
  [[nodiscard]] u64 end_offset() const { return body_offset() + compressed_bytes; }
};

// Visits the parts of a page's values that are compressed apart.
template <class Visit>
void for_each_block(const PageHeader& header, const Visit& visit) {
  for (const PageBlock& block : header.blocks) visit(block);
  if (!header.blocks.empty()) return;
  visit(
      {header.level_bytes(), header.compressed_bytes - header.level_bytes(), header.value_bytes()});
}

// Nothing if the header goes on beyond `bytes`.
std::optional<PageHeader> parse_page_header(std::span<const u8> bytes);

// Walks a range that starts with a page. `head` is as many of its first bytes as the caller has;
// headers beyond them are read from the file.
class PageWalker {
 public:
  PageWalker(FileSet& files, const FileRange& range, std::span<const u8> head)
      : files_(files), range_(range), window_(head) {}

  // The next dictionary or data page, or nothing at the end of the range.
  std::optional<PageHeader> next();

 private:
  PageHeader read_header();

  FileSet& files_;
  FileRange range_;
  u64 offset_ = 0;
  std::span<const u8> window_;  // The bytes from `offset_` on that are at hand.
  std::vector<u8> storage_;
};

}  // namespace headrace::parquet
