// The writers of Deflate streams that our decoder is held to.
#pragma once

#include <zlib.h>

#include <string>

#include "headrace/codec/batch.hpp"

namespace headrace::codec {

struct ZlibOptions {
  int level = Z_DEFAULT_COMPRESSION;
  int strategy = Z_DEFAULT_STRATEGY;
  int memory_level = 8;  // The lowest ends a block every 127 symbols.
  int flush = Z_NO_FLUSH;
  std::size_t flush_every = 0;
  gz_header* header = nullptr;
};

// `format` is deflate, zlib or gzip.
std::string zlib_compress(Format format, const std::string& data, const ZlibOptions& options = {});

std::string libdeflate_compress(const std::string& data, int level);

}  // namespace headrace::codec
