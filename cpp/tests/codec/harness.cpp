#include "tests/codec/harness.hpp"

#include <gtest/gtest.h>
#include <snappy.h>
#include <zstd.h>

#include <algorithm>
#include <memory>
#include <span>

#include "tests/support/test_device.hpp"

namespace headrace::codec {
namespace {

constexpr char guard = '\x5a';
constexpr std::size_t guard_bytes = 16;

Buffer upload(Workspace& workspace, const std::string& bytes) {
  return workspace.upload_bytes(std::as_bytes(std::span(bytes)));
}

std::size_t input_skew(std::size_t index) { return index % 16; }
std::size_t output_skew(std::size_t index) { return (index * 5 + index / 16) % 16; }

}  // namespace

std::vector<Outcome> decode(Format format, const std::vector<Input>& inputs) {
  Workspace workspace = test::workspace();
  std::vector<Buffer> sources;
  std::vector<Buffer> targets;
  std::vector<Chunk> chunks;
  BatchShape shape;
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    const Input& input = inputs[i];
    sources.push_back(upload(workspace, std::string(input_skew(i), guard) + input.bytes));
    targets.push_back(workspace.allocate(output_skew(i) + input.output_bytes + guard_bytes));
    workspace.stream().fill(targets[i].data(), guard, targets[i].size());
    chunks.push_back({sources[i].data() + input_skew(i), targets[i].data() + output_skew(i),
                      static_cast<u32>(input.bytes.size()), static_cast<u32>(input.output_bytes)});
    shape.add(chunks[i].input_bytes, chunks[i].output_bytes);
  }
  const Buffer descriptors = workspace.upload(chunks);
  const Buffer statuses = workspace.allocate(inputs.size() * sizeof(Status));
  const Buffer scratch = workspace.allocate(codec_of(format).decompress_scratch_bytes(shape));
  codec_of(format).decompress(workspace.stream(), shape, descriptors.as<Chunk>(),
                              statuses.as<Status>(), scratch.data());

  std::vector<Buffer> copies;
  copies.reserve(targets.size());
  for (const Buffer& target : targets) copies.push_back(workspace.download(target));

  std::vector<Outcome> outcomes;
  for (const Status status : test::to_host<Status>(workspace, statuses)) {
    const std::size_t i = outcomes.size();
    const char* target = copies[i].as<char>();
    const char* begin = target + output_skew(i);
    const char* end = begin + inputs[i].output_bytes;
    EXPECT_EQ(std::string(target, begin) + std::string(end, guard_bytes),
              std::string(output_skew(i) + guard_bytes, guard))
        << "chunk " << i << " wrote outside its output";
    outcomes.push_back({status, {begin, end}});
  }
  return outcomes;
}

Status status_of(Format format, const std::string& bytes, std::size_t output_bytes) {
  return decode(format, {{bytes, output_bytes}}).at(0).status;
}

std::optional<std::string> reference_decode(Format format, const Input& input) {
  const std::string& bytes = input.bytes;
  std::string output(input.output_bytes, '\0');
  if (format == Format::zstd) {
    const auto size = ZSTD_decompress(output.data(), output.size(), bytes.data(), bytes.size());
    return size == output.size() ? std::optional(output) : std::nullopt;
  }
  std::size_t size = 0;
  const bool valid = ::snappy::GetUncompressedLength(bytes.data(), bytes.size(), &size) &&
                     size == output.size() &&
                     ::snappy::RawUncompress(bytes.data(), bytes.size(), output.data());
  return valid ? std::optional(output) : std::nullopt;
}

void expect_decodes(Format format, const std::vector<Example>& examples) {
  std::vector<Input> inputs;
  inputs.reserve(examples.size());
  for (const Example& example : examples) {
    inputs.push_back({example.compressed, example.original.size()});
  }
  const std::vector<Outcome> outcomes = decode(format, inputs);
  ASSERT_EQ(outcomes.size(), examples.size());
  for (std::size_t i = 0; i < examples.size(); ++i) {
    const std::string& original = examples[i].original;
    SCOPED_TRACE(examples[i].name + ", " + std::to_string(original.size()) + " bytes");
    EXPECT_TRUE(reference_decode(format, inputs[i]) == original) << "the example is at fault";
    EXPECT_EQ(outcomes[i].status, Status::ok);
    EXPECT_TRUE(outcomes[i].bytes == original)
        << "differs at "
        << std::ranges::mismatch(original, outcomes[i].bytes).in1 - original.begin();
  }
}

std::string snappy_compress(const std::string& data) {
  std::string compressed;
  ::snappy::Compress(data.data(), data.size(), &compressed);
  return compressed;
}

std::string zstd_compress(const std::string& data, const ZstdOptions& options) {
  const std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)> context(ZSTD_createCCtx(),
                                                                     ZSTD_freeCCtx);
  ZSTD_CCtx_setParameter(context.get(), ZSTD_c_compressionLevel, options.level);
  ZSTD_CCtx_setParameter(context.get(), ZSTD_c_checksumFlag, options.checksum ? 1 : 0);
  ZSTD_CCtx_setParameter(context.get(), ZSTD_c_contentSizeFlag, options.content_size ? 1 : 0);
  ZSTD_CCtx_setPledgedSrcSize(context.get(), data.size());
  std::string compressed(5 * data.size() + 64, '\0');
  ZSTD_outBuffer out{compressed.data(), compressed.size(), 0};
  const std::size_t step = options.flush_every == 0 ? data.size() : options.flush_every;
  std::size_t done = 0;
  do {
    ZSTD_inBuffer in{data.data() + done, std::min(step, data.size() - done), 0};
    done += in.size;
    const ZSTD_EndDirective directive = done == data.size() ? ZSTD_e_end : ZSTD_e_flush;
    EXPECT_EQ(ZSTD_compressStream2(context.get(), &out, &in, directive), 0U);
  } while (done < data.size());
  compressed.resize(out.pos);
  return compressed;
}

std::string little_endian(u64 value, std::size_t bytes) {
  std::string text;
  for (std::size_t i = 0; i < bytes; ++i) text += static_cast<char>(value >> (8 * i));
  return text;
}

}  // namespace headrace::codec
