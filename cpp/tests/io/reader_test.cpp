#include <gtest/gtest.h>

#include <fstream>
#include <random>

#include "headrace/io/feed.hpp"
#include "headrace/io/parquet/errors.hpp"
#include "headrace/io/range_upload.hpp"
#include "tests/io/encoders.hpp"
#include "tests/support/test_device.hpp"

namespace headrace::test {
namespace {

using parquet::CompressionCodec;
using parquet::PageType;

const DataType int64{TypeId::int64};

Rows numbers(u64 begin, u64 end) {
  Rows rows;
  for (u64 row = begin; row < end; ++row) rows.emplace_back(little_endian(row, 8));
  return rows;
}

// Its values are its row numbers.
TestFile counting_file(int groups, int pages, int page_rows) {
  TestFile file;
  u64 row = 0;
  for (int i = 0; i < groups; ++i) {
    TestGroup& group = file.groups.emplace_back(TestGroup{i64{pages} * page_rows});
    for (int j = 0; j < pages; ++j) {
      TestPage& page = group.pages.emplace_back(TestPage{.rows = page_rows});
      for (int k = 0; k < page_rows; ++k) page.values += little_endian(row++, 8);
    }
  }
  return file;
}

// One page whose rows all repeat the dictionary's only value.
TestFile repeating_file(i64 rows) {
  const TestPage dictionary{PageType::dictionary_page, Encoding::plain, 1, little_endian(7, 8)};
  const TestPage indexes{PageType::data_page, Encoding::rle_dictionary, rows,
                         '\1' + varint(static_cast<u64>(rows) << 1) + '\0'};
  return {.groups = {{rows, {dictionary, indexes}}}};
}

Context context_for_test() {
  return {device(), std::make_shared<CudaMemoryResource>(), std::make_shared<Budget>(1U << 30), {}};
}

void expect_refusal(const TestFile& file, ErrorKind kind, const char* reason) {
  const std::optional<Error> error =
      error_of([&] { scan(file, int64, {.memory_limit = 1 << 20}); });
  EXPECT_TRUE(error && error->kind() == kind && Bytes(error->what()).find(reason) != Bytes::npos)
      << reason << " is not in: " << (error ? error->what() : "no error");
}

TEST(Reader, RanksShareTheRowsInOrder) {
  const TemporaryFile file(counting_file(7, 1, 10).bytes());
  for (const int ranks : {2, 3, 9}) {
    Rows all;
    for (int rank = 0; rank < ranks; ++rank) {
      const ScanOptions options{RowSlice{5, 60}, {}, {.rank = rank, .ranks = ranks}};
      const Rows share = scan(file.path(), int64, options).rows;
      EXPECT_LE(std::ssize(share), 60 / ranks + 10);
      all.insert(all.end(), share.begin(), share.end());
    }
    EXPECT_EQ(all, numbers(5, 65));
  }
}

TEST(Reader, CutsAHeavyRowGroupByPages) {
  constexpr std::size_t limit = 600'000;
  const ScanResult result = scan(counting_file(1, 30, 1000), int64, {.memory_limit = limit});
  EXPECT_EQ(result.rows, numbers(0, 30'000));
  EXPECT_GT(result.batches, 3U);
  EXPECT_LE(result.peak_bytes, limit / 3);
}

TEST(Reader, SharesMemoryWithOtherScans) {
  constexpr std::size_t limit = 2'400'000;
  const TemporaryFile file(counting_file(1, 60, 1000).bytes());
  const ScanResult shared =
      scan(file.path(), int64, {.settings = {.scans = 4}, .memory_limit = limit});
  EXPECT_EQ(shared.rows, numbers(0, 60'000));
  EXPECT_LE(shared.peak_bytes, limit / 3 / 4);
  EXPECT_LT(2 * scan(file.path(), int64, {.memory_limit = limit}).batches, shared.batches);
}

TEST(Reader, ChargesLessForStringsThatAllStayCodes) {
  constexpr std::size_t limit = 1'500'000;
  const Rows rows(4000, "one value");
  TestFile file = file_of(kinds[9], rows, rows.size());
  file.groups.resize(12, file.groups[0]);
  const auto batches = [&] {
    const ScanResult result =
        scan(file, {TypeId::string}, {.memory_limit = limit, .keeps_rows = false});
    EXPECT_LE(result.peak_bytes, limit / 3);
    return result.batches;
  };
  const std::size_t unstated = batches();
  file.counts_encodings = true;
  EXPECT_LT(batches(), unstated);
  file.groups[5] = file_of(kinds[11], Rows(4000, ""), 4000).groups[0];
  EXPECT_GE(batches(), unstated);
}

TEST(Reader, KeepsOnlyTheOutputOfABatch) {
  constexpr std::size_t rows = 4000;
  for (const CompressionCodec codec : {CompressionCodec::uncompressed, CompressionCodec::snappy}) {
    TestFile strings = file_of(kinds[9], Rows(rows, "a string that is not inline"), rows);
    TestFile integers = counting_file(1, 1, rows);
    strings.codec = integers.codec = codec;
    const ScanResult result = scan(TemporaryFile(side_by_side({strings, integers})).path(),
                                   {TypeId::string}, {.more_columns = {{"y", int64}}});
    EXPECT_EQ(result.batches, 1U);
    EXPECT_LE(result.most_bytes_after_a_batch, rows * (sizeof(u32) + sizeof(i64)) + 2048);
  }
}

TEST(Reader, CutsAPageThatHasTooManyRows) {
  constexpr std::size_t limit = std::size_t{12} << 20;
  const ScanResult result =
      scan(repeating_file(1'000'000), int64, {.memory_limit = limit, .keeps_rows = false});
  EXPECT_EQ(result.row_count, 1'000'000);
  EXPECT_LE(result.peak_bytes, limit / 3);
}

TEST(Reader, ReadsOnlyThePagesOfASlice) {
  const ScanResult result = scan(counting_file(2, 20, 100), int64, {RowSlice{-150, 3}});
  EXPECT_EQ(result.rows, numbers(3850, 3853));
  EXPECT_LT(result.bytes_read, 900U);
  const ScanResult last = scan(repeating_file(2'000'000'000), int64, {RowSlice{-2, 5}});
  EXPECT_EQ(last.rows, Rows(2, little_endian(7, 8)));
  EXPECT_LT(last.peak_bytes, 10'000U);
}

TEST(Reader, RefusesPagesThatLie) {
  TestFile file = counting_file(1, 2, 10);
  file.groups[0].rows = 21;
  expect_refusal(file, ErrorKind::corrupt_data, "fewer rows");
  file.groups[0].rows = i64{1} << 39;
  expect_refusal(file, ErrorKind::corrupt_data, "fewer rows");
  file.groups[0].rows = 19;
  expect_refusal(file, ErrorKind::corrupt_data, "more rows");

  file = counting_file(1, 1, 10);
  file.codec = CompressionCodec::snappy;
  file.groups[0].pages[0].stated_size = 2'000'000'000;
  expect_refusal(file, ErrorKind::corrupt_data, "impossible size");
  file.groups[0].pages[0].stated_size = 81;
  expect_refusal(file, ErrorKind::corrupt_data, "cannot be decompressed");

  file = repeating_file(5);
  std::vector<TestPage>& pages = file.groups[0].pages;
  pages[0].rows = 2'000'000'000;
  expect_refusal(file, ErrorKind::corrupt_data, "more values than it can hold");
  pages[0].rows = 1;
  pages[1].values.back() = 1;
  expect_refusal(file, ErrorKind::corrupt_data, "outside its dictionary");
  pages.push_back(pages[0]);
  expect_refusal(file, ErrorKind::corrupt_data, "not the first");
  pages = {pages[1]};
  expect_refusal(file, ErrorKind::corrupt_data, "dictionary page is missing");
}

TEST(Reader, ReadsLz4WithAndWithoutHadoopFrames) {
  for (const auto type : {PageType::data_page, PageType::data_page_v2}) {
    for (const std::size_t frame_bytes : {0, 13, 8000}) {
      TestFile file = counting_file(2, 3, 20);
      file.codec = CompressionCodec::lz4;
      file.optional = true;
      for (TestGroup& group : file.groups) {
        for (TestPage& page : group.pages) {
          page.type = type;
          page.levels = hybrid_runs(std::vector<u64>(20, 1), 1);
          page.part_bytes = frame_bytes;
        }
      }
      EXPECT_EQ(scan(file, int64).rows, numbers(0, 120)) << frame_bytes;
      for (const i64 size : {100, 200}) {
        file.groups[1].pages[1].stated_size = size;
        expect_refusal(file, ErrorKind::corrupt_data, "cannot be decompressed");
      }
      file.groups[1].pages[1].stated_size = 1'000'000;
      expect_refusal(file, ErrorKind::corrupt_data, "impossible size");
    }
  }
}

TEST(Reader, FindsHadoopFramesFarIntoAChunk) {
  constexpr i64 rows = Staging::piece_bytes / sizeof(i64) + 20'000;
  TestFile file = counting_file(1, 1, rows);
  file.codec = CompressionCodec::lz4;
  file.groups[0].pages[0].part_bytes = 100'000;
  EXPECT_EQ(scan(file, int64, {RowSlice{-3, 3}}).rows, numbers(rows - 3, rows));
}

TEST(Reader, ReadsGzipPagesOfSeveralMembers) {
  TestFile file = counting_file(1, 2, 20);
  file.codec = CompressionCodec::gzip;
  file.groups[0].pages[0].part_bytes = 13;
  file.groups[0].pages[1].part_bytes = 160;
  EXPECT_EQ(scan(file, int64).rows, numbers(0, 40));
}

TEST(Reader, HandsBackWhatItCannotRead) {
  TestFile file = counting_file(1, 1, 10);
  file.codec = CompressionCodec::brotli;
  expect_refusal(file, ErrorKind::unsupported, "Brotli");
  file.codec = CompressionCodec::uncompressed;
  file.groups[0].pages[0].encoding = Encoding::delta_byte_array;
  expect_refusal(file, ErrorKind::unsupported, "encoding 7");
  file.converted_type = 9;
  expect_refusal(file, ErrorKind::unsupported, "incoming: Datetime(ms) != target: Int64");
}

TEST(Reader, NamesTheFileWhateverByteIsDamaged) {
  TestFile intact = counting_file(1, 1, 3);
  intact.codec = CompressionCodec::snappy;
  const Bytes bytes = intact.bytes();
  std::mt19937 random(1);
  int refused = 0;
  for (std::size_t position = 0; position < bytes.size(); ++position) {
    Bytes changed = bytes;
    changed[position] = static_cast<char>(random());
    for (const Bytes& content : {changed, bytes.substr(0, position)}) {
      const TemporaryFile file(content);
      const std::optional<Error> error = error_of([&] { scan(file.path(), int64); });
      if (!error) continue;
      ++refused;
      EXPECT_TRUE(parquet::is_refusal(*error)) << error->what();
      EXPECT_NE(Bytes(error->what()).find(file.path()), Bytes::npos) << error->what();
    }
  }
  EXPECT_GT(refused, std::ssize(bytes) * 3 / 2);
}

TEST(FileSet, NoticesAFileThatChangesBetweenOpenings) {
  const TemporaryFile file("first");
  FileSet files(std::vector<std::string>(1000, file.path()));
  for (std::size_t i = 0; i < files.size(); ++i) EXPECT_EQ(files.open(i)->size(), 5U);
  std::ofstream(file.path()) << "and second";
  const std::optional<Error> error = error_of([&] { files.open(0); });
  EXPECT_TRUE(error && error->kind() == ErrorKind::io);
}

Task<> run_jobs(Context& context, std::vector<Job> jobs) {
  co_await context.run_jobs(std::move(jobs));
}

TEST(RangeUpload, PutsRangesBackToBackAndShowsEachOnce) {
  Bytes content(3 * Staging::piece_bytes, '\0');
  std::mt19937 random(1);
  for (char& byte : content) byte = static_cast<char>(random());
  const TemporaryFile file(content);
  FileSet files({file.path(), file.path()});
  const std::vector<FileRange> ranges{{0, 10, 5},        {0, 15, 7},        {1, 22, 100},
                                      {1, 0, 0},         {0, 1, 2'700'000}, {1, 9, 800'000},
                                      {1, 500, 400'000}, {0, 3, 0}};
  Bytes expected;
  for (const FileRange& range : ranges) expected += content.substr(range.offset, range.size);
  std::vector<int> inspections(ranges.size());
  const RangeInspector inspect = [&](std::size_t range, std::span<const u8> head) {
    inspections[range] += 1;
    EXPECT_TRUE(Bytes(head.begin(), head.end()) ==
                content.substr(ranges[range].offset, head.size()));
  };
  Context context = context_for_test();
  Workspace workspace = context.workspace();
  const Buffer target = workspace.allocate(expected.size());
  workspace.stream().synchronize();
  context.spawn(run_jobs(context, upload_jobs(files, ranges, target.data(), inspect)));
  context.join();
  context.throw_if_failed();
  const std::vector<char> copied = to_host<char>(workspace, target);
  EXPECT_TRUE(Bytes(copied.begin(), copied.end()) == expected);
  EXPECT_EQ(inspections, (std::vector<int>{1, 1, 1, 0, 1, 1, 1, 0}));
}

TEST(Feed, CopiesWhatAScanReads) {
  const TemporaryFile file(counting_file(3, 2, 50).bytes());
  Context context = context_for_test();
  const FeedResult result = feed_parquet(context, {file.path(), file.path()}, {"x"});
  EXPECT_EQ(result.bytes, 2 * scan(file.path(), int64).bytes_read);
  EXPECT_GT(result.seconds, 0.0);
}

}  // namespace
}  // namespace headrace::test
