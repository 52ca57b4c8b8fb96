// Fuzzes the reading of containers.
#include <cstring>

#include "fuzz/support.hpp"
#include "headrace/codec/container/format.hpp"
#include "headrace/codec/manager.hpp"

namespace headrace::fuzz {
namespace {

// As a forger would. Otherwise no changed field would get past the header's checksum.
void mend_header_checksum(u8* container) {
  codec::container::Header header{};
  std::memcpy(&header, container, sizeof(header));
  header.header_checksum = header.own_checksum();
  std::memcpy(container, &header, sizeof(header));
}

void run(std::span<const u8> bytes) {
  const Block container(bytes, 0);
  if (bytes.size() >= sizeof(codec::container::Header)) mend_header_checksum(container.data());
  codec::FormatManager manager({}, {codec::StreamRef::host, nullptr});
  codec::DecompressionConfig config =
      manager.configure_decompression(container.data(), bytes.size(), most_output_bytes);
  if (config.status() != codec::Status::ok) return;
  const Block scratch(config.scratch_bytes());
  const Block output(config.decompressed_bytes());
  manager.set_scratch(scratch.data(), config.scratch_bytes());
  manager.decompress(container.data(), bytes.size(), output.data(), config);
  require(config.status() == codec::Status::ok || !config.problem().empty(),
          "a failure names its cause");
}

}  // namespace
}  // namespace headrace::fuzz

extern "C" int LLVMFuzzerTestOneInput(const unsigned char* data, std::size_t size) {
  headrace::fuzz::run({data, size});
  return 0;
}
