#include "tests/codec/api/specification.hpp"

#include <gtest/gtest.h>

#include "tests/codec/harness.hpp"

namespace headrace::codec::specification {

u64 get(const std::string& container, Field field) {
  u64 value = 0;
  for (std::size_t i = field.bytes; i-- > 0;) {
    value = value << 8 | static_cast<u8>(container.at(field.offset + i));
  }
  return value;
}

u64 checksum(const std::string& bytes, std::size_t from, std::size_t to) {
  u64 sum = 0;
  for (std::size_t at = from; at < to; at += 8) {
    u64 x = get(bytes, {at, 8}) + (at + 1) * 0x9E3779B97F4A7C15;
    for (const u64 factor : {0xFF51AFD7ED558CCD, 0xC4CEB9FE1A85EC53}) x = (x ^ x >> 32) * factor;
    sum += x ^ x >> 32;
  }
  return sum;
}

std::string forged(std::string container, Field field, u64 value) {
  container.replace(field.offset, field.bytes, little_endian(value, field.bytes));
  return container.replace(header_checksum.offset, 8, little_endian(checksum(container, 0, 40), 8));
}

std::vector<std::string> chunks_of(const std::string& container) {
  EXPECT_EQ(container.substr(0, 4), "\x89HRC");
  EXPECT_EQ(get(container, version), 1U);
  EXPECT_EQ(get(container, container_bytes), container.size());
  EXPECT_EQ(get(container, header_checksum), checksum(container, 0, 40));
  EXPECT_EQ(get(container, body_checksum),
            get(container, flags) == 1 ? checksum(container, 48, container.size()) : 0);

  const u64 count = divide_up(get(container, content_bytes), get(container, chunk_bytes));
  std::size_t at = index_entry(count).offset;
  const auto skip_padding = [&] {
    for (; at % 16 != 0; ++at) EXPECT_EQ(container.at(at), '\0');
  };
  std::vector<std::string> chunks;
  for (u64 i = 0; i < count; ++i) {
    skip_padding();
    const u64 end = get(container, index_entry(i));
    chunks.push_back(container.substr(at, end - at));
    at = end;
  }
  skip_padding();
  EXPECT_EQ(at, container.size());
  return chunks;
}

}  // namespace headrace::codec::specification
