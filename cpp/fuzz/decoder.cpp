// Fuzzes the decoder of the format whose number is in HEADRACE_FUZZ_FORMAT. An input is a byte of
// alignments, three bytes of claimed size, and a stream. A claim of zero means the measured size.
#include "fuzz/support.hpp"
#include "headrace/codec/codec.hpp"

namespace headrace::fuzz {
namespace {

constexpr std::size_t header_bytes = 4;

const codec::Codec& chosen_codec() {
  const char* number = std::getenv("HEADRACE_FUZZ_FORMAT");
  require(number != nullptr, "HEADRACE_FUZZ_FORMAT is set");
  return codec::codec_of(static_cast<codec::Format>(std::stoi(number)));
}

void run(std::span<const u8> bytes) {
  static const codec::Codec& codec = chosen_codec();
  if (bytes.size() < header_bytes) return;
  const Block input(bytes.subspan(header_bytes), bytes[0]);
  codec::Chunk chunk{input.data(), nullptr, static_cast<u32>(bytes.size() - header_bytes), 0};

  u32 measured = 0;
  codec::Status measuring{};
  codec.measure(stream(), 1, &chunk, &measured, &measuring);

  const u32 claimed = bytes[1] | bytes[2] << 8 | bytes[3] << 16;
  chunk.output_bytes = (claimed == 0 ? measured : claimed) % most_output_bytes;
  const Block output(chunk.output_bytes, bytes[0] / 16);
  chunk.output = output.data();
  codec::BatchShape shape;
  shape.add(chunk.input_bytes, chunk.output_bytes);
  const Block scratch(codec.decompress_scratch_bytes(shape));
  codec::Status decoding{};
  codec.decompress(stream(), shape, &chunk, &decoding, scratch.data());

  if (decoding != codec::Status::ok) return;
  require(measuring == codec::Status::ok && measured == chunk.output_bytes,
          "a stream that decodes has the size that was measured");
}

}  // namespace
}  // namespace headrace::fuzz

extern "C" int LLVMFuzzerTestOneInput(const unsigned char* data, std::size_t size) {
  headrace::fuzz::run({data, size});
  return 0;
}
