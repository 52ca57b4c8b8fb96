#include <gtest/gtest.h>

#include <algorithm>
#include <random>

#include "headrace/io/parquet/errors.hpp"
#include "tests/io/encoders.hpp"

namespace headrace::test {
namespace {

using parquet::CompressionCodec;
using parquet::PageType;

class Decode : public testing::TestWithParam<Kind> {};

TEST_P(Decode, GivesEveryRowAndEverySlice) {
  const Kind& kind = GetParam();
  const Rows rows = random_rows(kind.physical, 1500, true, 1);
  TestFile file = file_of(kind, rows, 900);
  EXPECT_EQ(scan(file, {kind.type}).rows, rows);
  for (const RowSlice slice : {RowSlice{899, 2}, {601, 555}, {1499, 1}}) {
    file.codec = slice.length == 2 ? CompressionCodec::snappy : CompressionCodec::zstd;
    const auto first = rows.begin() + slice.offset;
    EXPECT_EQ(scan(file, {kind.type}, {slice}).rows, Rows(first, first + slice.length));
  }
}

TEST_P(Decode, HasValidityOnlyWhereThereAreNulls) {
  const Kind& kind = GetParam();
  const Rows rows = random_rows(kind.physical, 260, false, 2);
  const ScanResult result = scan(file_of(kind, rows, 257), {kind.type});
  EXPECT_EQ(result.rows, rows);
  EXPECT_EQ(result.batches_with_validity, 0U);
  EXPECT_EQ(result.batches_with_codes, kind.name == std::string("DictionaryString") ? 1U : 0U);
  EXPECT_EQ(scan(file_of(kind, Rows(9), 9), {kind.type}).rows, Rows(9));
}

// The page is the last thing in its buffer, so a sanitizer sees a read past it.
TEST_P(Decode, GivesAllRowsOrNamesTheDamagedFile) {
  const Kind& kind = GetParam();
  const TestFile intact = file_of(kind, random_rows(kind.physical, 100, true, 3), 100);
  std::mt19937 random(4);
  int refused = 0;
  for (int round = 0; round < 48; ++round) {
    TestFile file = intact;
    TestPage& page = round % 8 == 7 ? file.groups[0].pages.front() : file.groups[0].pages.back();
    Bytes& bytes = round % 4 == 0 ? page.levels : page.values;
    if (round % 3 == 0) {
      bytes.resize(random() % bytes.size());
    } else {
      const std::size_t reach = round % 3 == 1 ? std::min(bytes.size(), 8UL) : bytes.size();
      bytes[random() % reach] = static_cast<char>(random());
    }
    const TemporaryFile damaged(file.bytes());
    const std::optional<Error> error =
        error_of([&] { EXPECT_EQ(scan(damaged.path(), {kind.type}).rows.size(), 100U); });
    if (!error) continue;
    ++refused;
    EXPECT_TRUE(parquet::is_refusal(*error)) << error->what();
    EXPECT_NE(Bytes(error->what()).find(damaged.path() + ": column 'x'"), Bytes::npos);
  }
  EXPECT_GE(refused, 12);
}

INSTANTIATE_TEST_SUITE_P(Encodings, Decode, testing::ValuesIn(kinds),
                         [](const auto& test) { return test.param.name; });

// One thread lists the long runs, and the whole block the short ones.
TEST(DecodeRuns, ListsMoreRunsThanFitAtOnce) {
  for (const u64 length : {8, 80}) {
    Rows rows;
    for (u64 run = 0; run < 1100; ++run) {
      rows.insert(rows.end(), length + run % 3,
                  run % 3 == 0 ? std::nullopt : std::optional(little_endian(run % 5, 8)));
    }
    EXPECT_EQ(scan(file_of(kinds[4], rows, rows.size()), {TypeId::int64}).rows, rows);
  }
}

TEST(DecodeRuns, TakesEveryBitWidth) {
  const std::vector<u64> indexes{1, 0, 0, 1, 1, 0, 1, 0, 1, 1, 0};
  TestGroup group{0, {{PageType::dictionary_page, Encoding::plain, 2, "abcdefgh"}}};
  Rows expected;
  for (u32 width = 0; width <= 32; ++width) {
    group.pages.push_back({PageType::data_page, Encoding::rle_dictionary, std::ssize(indexes),
                           static_cast<char>(width) + hybrid_runs(indexes, width)});
    group.rows += std::ssize(indexes);
    for (const u64 index : indexes)
      expected.emplace_back(width > 0 && index == 1 ? "efgh" : "abcd");
  }
  const TestFile file{.physical = PhysicalType::int32, .groups = {group}};
  EXPECT_EQ(scan(file, {TypeId::int32}).rows, expected);
}

TEST(DecodeNulls, AreFoundWhereStatisticsDenyThem) {
  for (const Kind& kind : {kinds[3], kinds[11]}) {
    const Rows rows = random_rows(kind.physical, 100, true, 5);
    TestFile file = file_of(kind, rows, 60);
    file.groups[0].statistics.integer(3, 0);
    EXPECT_EQ(scan(file, {kind.type}).rows, rows);
  }
}

TEST(DecodeStrings, MayBeLongerThanTheWindow) {
  Rows rows;
  for (const std::size_t size : {8184, 1, 8185, 0, 20'000, 8187, 8188, 3}) {
    rows.emplace_back(Bytes(size, static_cast<char>('a' + rows.size())));
  }
  EXPECT_EQ(scan(file_of(kinds[8], rows, 8), {TypeId::string}).rows, rows);
}

TEST(DecodeStrings, MayLookLikeLengths) {
  constexpr Kind binary{"", PhysicalType::byte_array, TypeId::binary, Encoding::plain};
  std::mt19937 random(6);
  for (const u32 one_zero_in : {2, 50, 100'000}) {
    Rows rows;
    while (rows.size() < 3000) {
      Bytes value(random() % 200 == 0 ? 256 * (random() % 3) : random() % 9, '\1');
      for (char& byte : value) byte = random() % one_zero_in == 0 ? '\0' : '\4';
      rows.emplace_back(random() % one_zero_in == 1 ? with_size(value) : value);
    }
    const TestFile file = file_of(binary, rows, rows.size());
    EXPECT_EQ(scan(file, {TypeId::binary}).rows, rows);
    EXPECT_EQ(scan(file, {TypeId::binary}, {RowSlice{1500, 1025}}).rows,
              Rows(rows.begin() + 1500, rows.begin() + 2525));
  }
}

TEST(DecodeStrings, MustBeUtf8) {
  const Rows valid{"\xc2\x80", "1234567\xe0\xa0\x80", "\xed\x9f\xbf!", "\xf4\x8f\xbf\xbf"};
  EXPECT_EQ(scan(file_of(kinds[8], valid, 4), {TypeId::string}).rows, valid);
  for (const char* text :
       {"\x80", "\xc1\xbf", "12345678\xc2", "\xe0\x9f\xbf", "\xed\xa0\x80", "\xe2\x82!",
        "\xf0\x8f\xbf\xbf", "\xf4\x90\x80\x80", "\xf5\x80\x80\x80"}) {
    const std::optional<Error> error =
        error_of([&] { scan(file_of(kinds[8], {"fine", text}, 2), {TypeId::string}); });
    EXPECT_TRUE(error && Bytes(error->what()).ends_with("invalid UTF-8"));
  }
}

}  // namespace
}  // namespace headrace::test
