// The managers on damaged and forged containers.
#include "tests/codec/api/rig.hpp"
#include "tests/codec/api/specification.hpp"
#include "tests/support/errors.hpp"

namespace headrace::codec {
namespace {

namespace spec = specification;

class DamagedContainer : public Rig {
 protected:
  DecompressionConfig configure(const std::string& container, u64 limit = Manager::no_limit) {
    return manager_.configure_decompression_on_host(container.data(), container.size(), limit);
  }

  void expect_refused(const std::string& container, Status status, const std::string& cause) {
    const DecompressionConfig config = configure(container);
    EXPECT_EQ(config.status(), status) << cause;
    EXPECT_NE(config.problem().find(cause), std::string::npos) << config.problem();
    EXPECT_EQ(config.decompressed_bytes() + config.scratch_bytes(), 0U);
    EXPECT_EQ(decompress(manager_, container).status, status);
    const Buffer buffer = upload(container);
    EXPECT_EQ(test::error_from([&] { create_manager(buffer.data(), buffer.size(), stream()); }),
              ErrorKind::corrupt_data);
  }

  std::string without_checksum() {
    return spec::forged(spec::forged(sound_, spec::flags, 0), spec::body_checksum, 0);
  }

  CascadedManager manager_{stream(), {.chunk_bytes = 256}};
  std::string content_ = mixture(700, 256);
  std::string sound_ = compress(manager_, content_);
};

TEST_F(DamagedContainer, EveryWordIsCovered) {
  const DecompressionConfig config = configure(sound_);
  for (std::size_t word = 0; word < sound_.size() / 8; ++word) {
    std::string container = sound_;
    container[8 * word + random_() % 8] ^= static_cast<char>(1 << random_() % 8);
    EXPECT_EQ(decompress(manager_, container, config, word % 3).status, Status::wrong_checksum)
        << word;
    EXPECT_EQ(configure(container).status() == Status::ok, word >= 6);
  }
}

TEST_F(DamagedContainer, EachWayToAddUpTheBodyCoversItToTheEnd) {
  for (const Method method : {Method(), Method(Format::ans), Method(Format::snappy)}) {
    FormatManager manager(method, stream(), {.chunk_bytes = 1024});
    const std::string sound = compress(manager, mixture(3000, 1024));
    EXPECT_EQ(decompress(manager, sound, 1).status, Status::ok);
    for (const std::size_t at : {48UL, 79UL, 90UL, sound.size() / 2, sound.size() - 1}) {
      std::string container = sound;
      container[at] ^= 1;
      EXPECT_EQ(decompress(manager, container).status, Status::wrong_checksum) << at;
    }
  }
}

TEST_F(DamagedContainer, ExchangedWordsAreNoticed) {
  std::string container = sound_;
  const std::size_t noise = spec::get(sound_, spec::index_entry(1)) - 16;
  container.replace(noise, 16, sound_.substr(noise + 8, 8) + sound_.substr(noise, 8));
  EXPECT_EQ(decompress(manager_, container).status, Status::wrong_checksum);
}

TEST_F(DamagedContainer, ACutIsNoticedWithOrWithoutReadingTheHeaderFirst) {
  for (const std::size_t bytes : {0UL, 3UL, 47UL, 48UL, 79UL, 80UL, 200UL, sound_.size() - 1}) {
    expect_refused(sound_.substr(0, bytes), Status::truncated, "ends");
    EXPECT_EQ(decompress(manager_, sound_.substr(0, bytes), configure(sound_)).status,
              Status::truncated);
  }
}

TEST_F(DamagedContainer, AForgedHeaderIsRefusedWithItsCause) {
  expect_refused("PAR1" + sound_.substr(4), Status::corrupt, "not a Headrace container");
  expect_refused(spec::forged(sound_, spec::version, 2), Status::corrupt, "version 2");
  expect_refused(spec::forged(sound_, spec::format, 10), Status::corrupt, "format 10");
  expect_refused(spec::forged(sound_, spec::flags, 3), Status::corrupt, "invalid field");
  expect_refused(spec::forged(sound_, spec::element_bytes, 264), Status::corrupt, "invalid field");
  for (const u64 bytes : {0, 128, 257, 1 << 30}) {
    expect_refused(spec::forged(sound_, spec::chunk_bytes, bytes), Status::corrupt,
                   "invalid field");
  }
  expect_refused(spec::forged(sound_, spec::container_bytes, 0), Status::corrupt, "cannot hold");
}

TEST_F(DamagedContainer, AnAbsurdSizeIsRefusedBeforeAnythingIsAllocated) {
  for (const u64 bytes : {u64{100'000}, u64{1} << 40, u64{1} << 63, ~u64{0}}) {
    expect_refused(spec::forged(sound_, spec::content_bytes, bytes), Status::corrupt,
                   "cannot hold");
  }
  const std::string wide = spec::forged(sound_, spec::chunk_bytes, 16 << 20);
  expect_refused(spec::forged(spec::forged(wide, spec::format, static_cast<u64>(Format::snappy)),
                              spec::content_bytes, 1 << 20),
                 Status::corrupt, "cannot hold");

  EXPECT_EQ(configure(sound_, content_.size()).status(), Status::ok);
  EXPECT_EQ(configure(sound_, content_.size() - 1).status(), Status::too_large);
  const u64 chunks = test::device().properties().total_bytes / (16 << 20) + 1;
  const auto vast = [&](u64 format, u64 bytes_per_chunk) {
    std::string bytes = spec::forged(spec::forged(wide, spec::format, format), spec::content_bytes,
                                     chunks * (16 << 20));
    bytes.resize(bytes_per_chunk * chunks);
    return configure(spec::forged(bytes, spec::container_bytes, bytes.size())).status();
  };
  for (u64 format = 0; format <= static_cast<u64>(Format::ans); ++format) {
    EXPECT_EQ(vast(format, 32), Status::corrupt) << format;
  }
  EXPECT_EQ(vast(static_cast<u64>(Format::zstd), 544), Status::too_large);
}

TEST_F(DamagedContainer, AForgedIndexStaysInBoundsWithoutAChecksum) {
  const std::string sound = without_checksum();
  EXPECT_EQ(decompress(manager_, sound).bytes, content_);
  for (std::size_t chunk = 0; chunk < 3; ++chunk) {
    const u64 end = spec::get(sound, spec::index_entry(chunk));
    for (const u64 forged : {u64{0}, u64{80}, end - 16, end + 16, sound.size() + 1,
                             end + (u64{1} << 32), ~u64{0} - 15, ~u64{0}}) {
      EXPECT_NE(decompress(manager_, spec::forged(sound, spec::index_entry(chunk), forged)).status,
                Status::ok)
          << chunk << " ending at " << forged;
    }
  }
}

TEST_F(DamagedContainer, AChunksFailureIsReportedWithoutAChecksum) {
  std::string container = without_checksum();
  const std::string chunk = spec::chunks_of(container)[0];
  const std::string broken(chunk.size(), '\xff');
  container.replace(container.find(chunk), chunk.size(), broken);
  const Status expected = status_of(Format::cascaded, broken, 256);
  EXPECT_NE(expected, Status::ok);
  EXPECT_EQ(decompress(manager_, container).status, expected);
  EXPECT_EQ(decompress(manager_, spec::forged(without_checksum(), spec::format, 0)).status,
            Status::corrupt);
}

TEST_F(DamagedContainer, AnotherContainerThanTheConfigsIsRefused) {
  const std::string larger = compress(manager_, mixture(2000, 256));
  EXPECT_EQ(decompress(manager_, larger, configure(sound_)).status, Status::corrupt);
  EXPECT_EQ(decompress(manager_, sound_, configure(larger)).status, Status::corrupt);
  EXPECT_EQ(decompress(manager_, sound_).bytes, content_);
}

}  // namespace
}  // namespace headrace::codec
