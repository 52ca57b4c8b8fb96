#include "headrace/column/host_buffer.hpp"

#include <gtest/gtest.h>

namespace headrace::test {
namespace {

constexpr std::size_t mebibyte = std::size_t{1} << 20;

TEST(HostBuffer, ADroppedBlockServesOneRequestOfAboutItsSize) {
  const u8* dropped = allocate_host(16 * mebibyte).data();
  const Buffer small = allocate_host(4 * mebibyte);
  const Buffer large = allocate_host((16 * mebibyte) + 1);
  const Buffer fitting = allocate_host(13 * mebibyte);
  const Buffer another = allocate_host(13 * mebibyte);
  EXPECT_EQ(fitting.data(), dropped);
  for (const Buffer& buffer : {small, large, another}) {
    EXPECT_NE(buffer.data(), dropped);
    buffer.data()[buffer.size() - 1] = 1;
  }
}

TEST(HostBuffer, TooMuchIsAnError) { EXPECT_THROW(allocate_host(std::size_t{1} << 60), Error); }

}  // namespace
}  // namespace headrace::test
