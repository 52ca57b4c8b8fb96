// Fuzzes the reading of containers.
#include "fuzz/support.hpp"
#include "headrace/codec/manager.hpp"

namespace headrace::fuzz {
namespace {

void run(std::span<const u8> bytes) {
  const Block container(bytes, 0);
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
