#include "tests/codec/api/rig.hpp"

#include <span>

namespace headrace::codec {

Buffer Rig::allocate(std::size_t bytes, std::size_t skew) {
  return workspace_.allocate(skew + bytes).slice(skew, bytes);
}

Buffer Rig::upload(const std::string& bytes, std::size_t skew) {
  const std::string skewed = std::string(skew, '?') + bytes;
  return workspace_.upload_bytes(std::as_bytes(std::span(skewed))).slice(skew, bytes.size());
}

std::string Rig::download(const Buffer& buffer) {
  const std::vector<char> bytes = test::to_host<char>(workspace_, buffer);
  return {bytes.begin(), bytes.end()};
}

std::string Rig::compress(Manager& manager, const std::string& content, std::size_t skew) {
  const Buffer input = upload(content, skew);
  CompressionConfig config = manager.configure_compression(content.size());
  const Buffer container = allocate(config.max_compressed_bytes());
  stream().fill(container.data(), static_cast<u8>(random_()), container.size());
  manager.compress(input.data(), container.data(), config);
  stream().synchronize();
  return download(container.slice(0, config.compressed_bytes()));
}

Outcome Rig::decompress(Manager& manager, const std::string& container, std::size_t skew) {
  return decompress(manager, container,
                    manager.configure_decompression_on_host(container.data(), container.size()),
                    skew);
}

Outcome Rig::decompress(Manager& manager, const std::string& container, DecompressionConfig config,
                        std::size_t skew) {
  const Buffer input = upload(container, skew);
  const std::size_t bytes = config.decompressed_bytes();
  const std::string before(3 * skew % 16, '#');
  const std::string after(32, '#');
  const Buffer output = upload(before + std::string(bytes, '.') + after);
  manager.decompress(input.data(), input.size(), output.data() + before.size(), config);
  const std::string found = download(output);
  EXPECT_TRUE(found.starts_with(before) && found.ends_with(after));
  return {config.status(), found.substr(before.size(), bytes)};
}

std::string Rig::mixture(std::size_t bytes, std::size_t stretch_bytes) {
  std::string data;
  for (std::size_t i = 0; data.size() < bytes; ++i) {
    data += sample(i % 3 == 1 ? "noise" : "categories", stretch_bytes, random_);
  }
  data.resize(bytes);
  return data;
}

}  // namespace headrace::codec
