// The codecs whose pages the device decompresses.
#pragma once

#include <array>
#include <cstddef>
#include <optional>
#include <span>
#include <vector>

#include "headrace/codec/batch.hpp"
#include "headrace/io/parquet/page_header.hpp"

namespace headrace::parquet {

struct PageCodec {
  CompressionCodec codec;
  codec::Format format;
};

inline constexpr std::array page_codecs{
    PageCodec{CompressionCodec::snappy, codec::Format::snappy},
    PageCodec{CompressionCodec::zstd, codec::Format::zstd},
    PageCodec{CompressionCodec::lz4_raw, codec::Format::lz4},
    PageCodec{CompressionCodec::lz4, codec::Format::lz4},
    PageCodec{CompressionCodec::gzip, codec::Format::gzip},
};

// Its index in `page_codecs`.
constexpr std::optional<std::size_t> find_page_codec(CompressionCodec codec) {
  for (std::size_t i = 0; i < page_codecs.size(); ++i) {
    if (page_codecs[i].codec == codec) return i;
  }
  return std::nullopt;
}

// The LZ4 blocks of a page in Hadoop's framing, which puts two sizes before each. Older writers put
// one bare block under the same codec, so there are none unless the sizes add up to the page's.
// `head` is as many of the range's first bytes as the caller has.
std::vector<PageBlock> find_hadoop_blocks(FileSet& files, const FileRange& range,
                                          std::span<const u8> head, const PageHeader& page);

}  // namespace headrace::parquet
