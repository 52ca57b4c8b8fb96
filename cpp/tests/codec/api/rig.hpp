// Device buffers and blocking calls for the tests of the public interfaces.
#pragma once

#include <gtest/gtest.h>

#include <string>
#include <vector>

#include "headrace/codec/manager.hpp"
#include "tests/codec/harness.hpp"
#include "tests/codec/samples.hpp"
#include "tests/support/test_device.hpp"

namespace headrace::codec {

inline constexpr Format all_formats[] = {Format::lz4,      Format::snappy,   Format::deflate,
                                         Format::gzip,     Format::zlib,     Format::zstd,
                                         Format::gdeflate, Format::cascaded, Format::ans};

class Rig : public testing::Test {
 public:
  [[nodiscard]] Stream& stream() const { return workspace_.stream(); }

  // It starts `skew` bytes into an allocation of its own.
  Buffer allocate(std::size_t bytes, std::size_t skew = 0);
  Buffer upload(const std::string& bytes, std::size_t skew = 0);
  std::string download(const Buffer& buffer);

  std::string compress(Manager& manager, const std::string& content, std::size_t skew = 0);
  // A write beside the output fails the test.
  Outcome decompress(Manager& manager, const std::string& container, std::size_t skew = 0);
  Outcome decompress(Manager& manager, const std::string& container, DecompressionConfig config,
                     std::size_t skew = 0);

  // Stretches that compress, between stretches that do not.
  std::string mixture(std::size_t bytes, std::size_t stretch_bytes);

 protected:
  Workspace workspace_ = test::workspace();
  Random random_{4};
};

}  // namespace headrace::codec
