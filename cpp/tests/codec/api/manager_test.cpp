// The managers on sound data.
#include "headrace/codec/manager.hpp"

#include "headrace/codec/container/tuning.hpp"
#include "tests/codec/api/rig.hpp"
#include "tests/codec/api/specification.hpp"
#include "tests/support/errors.hpp"

namespace headrace::codec {
namespace {

namespace spec = specification;

class Managers : public Rig {
 protected:
  std::string expect_round_trip(Manager& manager, const std::string& content,
                                std::size_t skew = 0) {
    std::string container = compress(manager, content, skew);
    spec::chunks_of(container);
    const Outcome outcome = decompress(manager, container, skew);
    EXPECT_EQ(outcome.status, Status::ok);
    EXPECT_TRUE(outcome.bytes == content) << content.size() << " bytes, skewed by " << skew;
    return container;
  }

  static std::size_t multiprocessors() { return test::device().properties().multiprocessors; }
};

TEST_F(Managers, EveryFormatWritesItsOwnStreamsAndIsOpenedWithNoOtherKnowledge) {
  const std::string content = mixture(5000, 2048);
  for (const Format format : all_formats) {
    SCOPED_TRACE(static_cast<int>(format));
    FormatManager writer(format, stream(), {.chunk_bytes = 2048, .element_bytes = 8});
    const std::string container = compress(writer, content);
    const std::vector<std::string> chunks = spec::chunks_of(container);
    ASSERT_EQ(chunks.size(), 3U);
    EXPECT_EQ(decode(format, {{chunks[0], 2048}})[0].bytes, content.substr(0, 2048));
    EXPECT_EQ(chunks[1], content.substr(2048, 2048));

    const Buffer buffer = upload(container + "and more");
    const auto reader = create_manager(buffer.data(), buffer.size(), stream());
    EXPECT_EQ(reader->method(), format);
    EXPECT_EQ(reader->options().chunk_bytes, 2048U);
    EXPECT_EQ(reader->options().element_bytes, 8);
    EXPECT_TRUE(reader->options().checksums);
    const Outcome outcome =
        decompress(*reader, container + "and more",
                   reader->configure_decompression(buffer.data(), buffer.size()));
    EXPECT_EQ(outcome.status, Status::ok);
    EXPECT_EQ(outcome.bytes, content);
  }
}

TEST_F(Managers, TakeAnySizeAndAlignment) {
  std::size_t skew = 0;
  for (const Method method : {Method(), Method(Format::cascaded)}) {
    for (const std::size_t bytes : {0, 1, 15, 16, 17, 255, 256, 257, 512, 1000, 1279}) {
      FormatManager manager(method, stream(), {.chunk_bytes = 256, .checksums = bytes != 1000});
      expect_round_trip(manager, mixture(bytes, 256), skew++ % 16);
    }
  }
}

TEST_F(Managers, CopyALargeChunkInPieces) {
  constexpr u32 piece = container::tuning::piece_bytes;
  CascadedManager manager(stream(), {.chunk_bytes = 2 * piece + 16});
  const std::string content = sample("noise", 2 * piece + 16, random_) +
                              sample("zeros", piece / 2, random_) +
                              sample("noise", piece + 99, random_);
  const std::vector<std::string> chunks = spec::chunks_of(expect_round_trip(manager, content, 5));
  EXPECT_GT(chunks.at(1).size(), piece);
  EXPECT_LT(chunks.at(1).size(), piece * 3 / 2);
}

TEST_F(Managers, JoinSlicesIntoTheSameBytesEveryTime) {
  const std::size_t chunks = multiprocessors() * container::tuning::decompress_slice_chunks + 3;
  CascadedManager manager(stream(), {.chunk_bytes = 256});
  const std::string content = mixture(chunks * 256 - 9, 256);
  const std::string container = expect_round_trip(manager, content);
  EXPECT_TRUE(compress(manager, content, 1) == container);

  // A failure in an early slice is remembered.
  const std::string unchecked =
      spec::forged(spec::forged(container, spec::flags, 0), spec::body_checksum, 0);
  EXPECT_EQ(decompress(manager, spec::forged(unchecked, spec::index_entry(1), 0)).status,
            Status::corrupt);
}

TEST_F(Managers, VerifyALargeContainerBesideTheCodec) {
  // The Snappy decoder leaves the checksum to others, and stored chunks spare the test its encoder.
  FormatManager manager({}, stream());
  const std::size_t bytes = multiprocessors() * container::tuning::checksum_aside_bytes;
  const std::string content = sample("noise", bytes, random_);
  std::string container =
      spec::forged(compress(manager, content), spec::format, static_cast<u64>(Format::snappy));
  const Outcome outcome = decompress(manager, container);
  EXPECT_EQ(outcome.status, Status::ok);
  EXPECT_TRUE(outcome.bytes == content);
  container[bytes] ^= 1;
  EXPECT_EQ(decompress(manager, container).status, Status::wrong_checksum);
}

TEST_F(Managers, NoiseGrowsByUnderOnePartInAThousand) {
  CascadedManager manager(stream());
  const std::string noise = sample("noise", 130'001, random_);
  EXPECT_LT(expect_round_trip(manager, noise).size(), noise.size() * 1.001);
  EXPECT_LT(manager.configure_compression(u64{1} << 40).max_compressed_bytes(), 0x1p40 * 1.001);
}

TEST_F(Managers, QueueSeveralCallsBeforeOneSynchronisation) {
  struct Job {
    std::string content;
    Buffer input, container, output;
    CompressionConfig compression;
    DecompressionConfig decompression;
  };
  SnappyManager manager(stream(), {.chunk_bytes = 1024});
  std::vector<Job> jobs(3);
  for (std::size_t i = 0; i < jobs.size(); ++i) {
    Job& job = jobs[i];
    job.content = mixture(1000 << i, 1024);  // So the scratch grows in between.
    job.input = upload(job.content);
    job.compression = manager.configure_compression(job.content.size());
    job.container = allocate(job.compression.max_compressed_bytes());
    job.output = allocate(job.content.size());
  }
  for (Job& job : jobs) {
    manager.compress(job.input.data(), job.container.data(), job.compression);
    job.decompression = manager.configure_decompression(job.compression);
    manager.decompress(job.container.data(), job.container.size(), job.output.data(),
                       job.decompression);
  }
  if (test::device().is_host()) {  // It runs nothing until something waits.
    EXPECT_FALSE(jobs[0].compression.ready());
    EXPECT_EQ(test::error_from([&] { return jobs[0].decompression.status(); }),
              ErrorKind::invalid_operation);
  }
  stream().synchronize();
  for (const Job& job : jobs) {
    EXPECT_LT(job.compression.compressed_bytes(), job.content.size());
    EXPECT_EQ(job.decompression.status(), Status::ok);
    EXPECT_EQ(download(job.output), job.content);
  }
}

TEST_F(Managers, ADroppedConfigsResultReachesNoOther) {
  FormatManager manager({}, stream());
  const Buffer input = upload(std::string(32, 'x'));
  const Buffer container = allocate(1000);
  const auto queue = [&](std::size_t bytes) {
    CompressionConfig config = manager.configure_compression(bytes);
    manager.compress(input.data(), container.data(), config);
    return config;
  };
  queue(16);
  const Marker first = stream().mark();
  std::vector<container::Receipt> others;
  for (int i = 0; i < 1100; ++i) others.emplace_back(test::device());
  first.wait();
  for (const container::Receipt& receipt : others) {
    EXPECT_FALSE(receipt.ready());
    *receipt.address() = 0;
  }
}

TEST_F(Managers, UseTheCallersScratch) {
  ZstdManager manager(stream(), {.chunk_bytes = 1024});
  const std::string content = mixture(3000, 1024);
  const Buffer for_compression = allocate(manager.configure_compression(3000).scratch_bytes());
  manager.set_scratch(for_compression.data(), for_compression.size() - 1);
  EXPECT_EQ(test::error_from([&] { compress(manager, content); }), ErrorKind::invalid_operation);
  manager.set_scratch(for_compression.data(), for_compression.size());
  const std::string container = compress(manager, content);

  const auto config = manager.configure_decompression_on_host(container.data(), container.size());
  const Buffer for_decompression = allocate(config.scratch_bytes());
  manager.set_scratch(for_decompression.data(), for_decompression.size());
  EXPECT_EQ(decompress(manager, container, config).bytes, content);
}

TEST_F(Managers, ScratchIsBounded) {
  for (const Format format : all_formats) {
    const FormatManager manager(format, stream());
    const std::size_t bytes = manager.configure_compression(u64{1} << 44).scratch_bytes();
    EXPECT_LT(bytes, manager.configure_compression(u64{1} << 38).scratch_bytes() * 1.01);
    EXPECT_LT(bytes, u64{4} << 30);
  }
}

TEST_F(Managers, WorkOnABorrowedStream) {
  const int device = test::device().is_host() ? StreamRef::host : 0;
  Lz4Manager manager({device, stream().native()}, {.chunk_bytes = 1024});
  const std::string container = expect_round_trip(manager, mixture(3000, 1024));
  // Reading the header waits for a copy that the manager did not queue.
  const Buffer buffer = upload(container);
  EXPECT_EQ(manager.configure_decompression(buffer.data(), buffer.size()).decompressed_bytes(),
            3000U);
}

TEST_F(Managers, WorkOnOrdinaryMemoryOnTheCpu) {
  CascadedManager manager({StreamRef::host, nullptr});
  const std::vector<u64> values(500, 7);
  CompressionConfig compression = manager.configure_compression(8 * values.size());
  std::vector<u8> container(compression.max_compressed_bytes());
  manager.compress(values.data(), container.data(), compression);
  container.resize(compression.compressed_bytes());
  DecompressionConfig config = manager.configure_decompression(container.data(), container.size());
  std::vector<u64> found(config.decompressed_bytes() / 8);
  manager.decompress(container.data(), container.size(), found.data(), config);
  EXPECT_EQ(config.status(), Status::ok);
  EXPECT_EQ(found, values);
}

TEST_F(Managers, RefuseWrongArguments) {
  const auto expect_refused = [](auto action) {
    EXPECT_EQ(test::error_from(action), ErrorKind::invalid_operation);
  };
  for (const u32 bytes : {0, 240, 1000, (16 << 20) + 16}) {
    expect_refused([&] { Lz4Manager(stream(), {.chunk_bytes = bytes}); });
  }
  expect_refused([&] { Lz4Manager(stream(), {.element_bytes = 3}); });
  expect_refused([&] { FormatManager(Format{99}, stream()); });
  expect_refused([&] { AutoManager(stream(), {Goal::Kind::link, 0}); });

  FormatManager manager({}, stream());
  const Buffer buffer = allocate(1000);
  CompressionConfig config = manager.configure_compression(100);
  CompressionConfig blank;
  expect_refused([&] { return manager.configure_compression(~u64{0}); });
  expect_refused([&] { return manager.configure_decompression(config); });
  expect_refused([&] { return config.compressed_bytes(); });
  expect_refused([&] { manager.compress(nullptr, buffer.data(), config); });
  expect_refused([&] { manager.compress(buffer.data(), buffer.data() + 200, config); });
  expect_refused([&] { manager.compress(buffer.data(), buffer.data() + 256, blank); });
  expect_refused([&] { manager.set_scratch(buffer.data() + 16, 100); });
}

TEST_F(Managers, HandleContentAndContainersOverFourGibibytes) {
  if (test::device().is_host()) GTEST_SKIP() << "needs a GPU";
  constexpr std::size_t bytes = (std::size_t{9} << 29) + 5;
  // Mostly noise, in a period that no power of two hides.
  const std::string period = sample("noise", 3'000'001, random_) + std::string(150'000, '\0');
  const Buffer input = allocate(bytes);
  const Buffer first = upload(period);
  stream().copy(input.data(), first.data(), period.size(), CopyKind::on_device);
  for (std::size_t done = period.size(); done < bytes; done *= 2) {
    stream().copy(input.data() + done, input.data(), lesser(done, bytes - done),
                  CopyKind::on_device);
  }
  CascadedManager manager(stream());
  CompressionConfig compression = manager.configure_compression(bytes);
  const Buffer container = allocate(compression.max_compressed_bytes());
  const Buffer output = allocate(bytes);
  manager.compress(input.data(), container.data(), compression);
  DecompressionConfig config = manager.configure_decompression(container.data(), container.size());
  manager.decompress(container.data(), container.size(), output.data(), config);
  stream().synchronize();
  EXPECT_GT(compression.compressed_bytes(), u64{1} << 32);
  EXPECT_LT(compression.compressed_bytes(), bytes);
  EXPECT_EQ(config.status(), Status::ok);
  for (const std::size_t end : {period.size(), (std::size_t{1} << 32) + 999'999, bytes}) {
    const std::size_t start = end - period.size();
    EXPECT_TRUE(download(output.slice(start, period.size())) ==
                (period + period).substr(start % period.size(), period.size()));
  }
}

}  // namespace
}  // namespace headrace::codec
