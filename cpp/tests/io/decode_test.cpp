#include <gtest/gtest.h>

#include <algorithm>
#include <bit>
#include <random>

#include "headrace/io/parquet/errors.hpp"
#include "tests/io/scan_support.hpp"

namespace headrace::test {
namespace {

using parquet::CompressionCodec;
using parquet::Encoding;
using parquet::PageType;
using parquet::PhysicalType;

struct Kind {
  const char* name;
  PhysicalType physical;
  TypeId type;
  Encoding encoding;
};

constexpr Kind kinds[] = {
    {"PlainBoolean", PhysicalType::boolean, TypeId::boolean, Encoding::plain},
    {"RleBoolean", PhysicalType::boolean, TypeId::boolean, Encoding::rle},
    {"PlainInt32", PhysicalType::int32, TypeId::int32, Encoding::plain},
    {"PlainInt64", PhysicalType::int64, TypeId::int64, Encoding::plain},
    {"DictionaryInt64", PhysicalType::int64, TypeId::int64, Encoding::rle_dictionary},
    {"DeltaInt64", PhysicalType::int64, TypeId::int64, Encoding::delta_binary_packed},
    {"SplitInt32", PhysicalType::int32, TypeId::int32, Encoding::byte_stream_split},
    {"SplitFixed", PhysicalType::fixed_len_byte_array, TypeId::binary, Encoding::byte_stream_split},
    {"PlainString", PhysicalType::byte_array, TypeId::string, Encoding::plain},
    {"DictionaryString", PhysicalType::byte_array, TypeId::string, Encoding::rle_dictionary},
    {"DeltaLength", PhysicalType::byte_array, TypeId::string, Encoding::delta_length_byte_array},
    {"DeltaString", PhysicalType::byte_array, TypeId::string, Encoding::delta_byte_array},
    {"DeltaFixed", PhysicalType::fixed_len_byte_array, TypeId::binary, Encoding::delta_byte_array},
};

constexpr std::size_t fixed_size = 13;

Bytes random_value(PhysicalType physical, std::mt19937_64& random) {
  if (physical == PhysicalType::boolean) return little_endian(random() % 2, 1);
  if (physical == PhysicalType::int32) return little_endian(random(), 4);
  if (physical == PhysicalType::int64) return little_endian(random() >> random() % 64, 8);
  Bytes text(physical == PhysicalType::byte_array ? random() % 30 : fixed_size, 'a');
  for (char& letter : text) letter = random() % 8 == 0 ? 'b' : 'a';
  return text;
}

// Stretches of repeats and of noise, so that runs of both kinds alternate.
Rows random_rows(PhysicalType physical, std::size_t count, bool has_nulls, u64 seed) {
  std::mt19937_64 random(seed);
  Rows rows;
  while (rows.size() < count) {
    const bool is_null = has_nulls && random() % 4 == 0;
    rows.insert(rows.end(), random() % 8 == 0 ? 8 + random() % 20 : 1,
                is_null ? std::nullopt : std::optional(random_value(physical, random)));
  }
  rows.resize(count);
  return rows;
}

std::vector<u64> numbers_of(const std::vector<Bytes>& values) {
  std::vector<u64> numbers(values.size());
  for (std::size_t i = 0; i < values.size(); ++i) {
    values[i].copy(reinterpret_cast<char*>(&numbers[i]), sizeof(u64));
  }
  return numbers;
}

Bytes plain(PhysicalType physical, const std::vector<Bytes>& values) {
  if (physical == PhysicalType::boolean) return bit_pack(numbers_of(values), 1);
  Bytes bytes;
  for (const Bytes& value : values) {
    bytes += physical == PhysicalType::byte_array ? with_size(value) : value;
  }
  return bytes;
}

Bytes delta_lengths(const std::vector<Bytes>& values) {
  std::vector<u64> lengths;
  Bytes bytes;
  for (const Bytes& value : values) {
    lengths.push_back(value.size());
    bytes += value;
  }
  return delta_binary_packed(lengths) + bytes;
}

Bytes delta_strings(const std::vector<Bytes>& values) {
  std::vector<u64> prefixes;
  std::vector<Bytes> suffixes;
  Bytes before;
  for (const Bytes& value : values) {
    prefixes.push_back(static_cast<u64>(std::ranges::mismatch(value, before).in1 - value.begin()));
    suffixes.push_back(value.substr(prefixes.back()));
    before = value;
  }
  return delta_binary_packed(prefixes) + delta_lengths(suffixes);
}

Bytes split_streams(const std::vector<Bytes>& values) {
  Bytes bytes;
  for (std::size_t stream = 0; !values.empty() && stream < values[0].size(); ++stream) {
    for (const Bytes& value : values) bytes += value[stream];
  }
  return bytes;
}

Bytes dictionary_indexes(const std::vector<Bytes>& values, std::vector<Bytes>& dictionary) {
  std::vector<u64> indexes;
  for (const Bytes& value : values) {
    indexes.push_back(static_cast<u64>(std::ranges::find(dictionary, value) - dictionary.begin()));
    if (indexes.back() == dictionary.size()) dictionary.push_back(value);
  }
  const auto width = static_cast<u32>(std::bit_width(dictionary.size()));
  return static_cast<char>(width) + hybrid_runs(indexes, width);
}

Bytes encode(const Kind& kind, const std::vector<Bytes>& values, std::vector<Bytes>& dictionary) {
  switch (kind.encoding) {
    case Encoding::rle: return with_size(hybrid_runs(numbers_of(values), 1));
    case Encoding::rle_dictionary: return dictionary_indexes(values, dictionary);
    case Encoding::delta_binary_packed: return delta_binary_packed(numbers_of(values));
    case Encoding::delta_length_byte_array: return delta_lengths(values);
    case Encoding::delta_byte_array: return delta_strings(values);
    case Encoding::byte_stream_split: return split_streams(values);
    default: return plain(kind.physical, values);
  }
}

// One row group of an optional column, whose pages alternate between the two versions.
TestFile file_of(const Kind& kind, const Rows& rows, std::size_t page_rows) {
  TestGroup group{std::ssize(rows)};
  std::vector<Bytes> dictionary;
  for (std::size_t first = 0; first < rows.size(); first += page_rows) {
    std::vector<u64> levels;
    std::vector<Bytes> values;
    for (std::size_t row = first; row < std::min(first + page_rows, rows.size()); ++row) {
      const std::optional<Bytes>& value = rows[row];
      levels.push_back(value ? 1 : 0);
      if (value) values.push_back(*value);
    }
    group.pages.push_back(
        {group.pages.size() % 2 == 0 ? PageType::data_page : PageType::data_page_v2, kind.encoding,
         std::ssize(levels), encode(kind, values, dictionary), hybrid_runs(levels, 1)});
  }
  if (kind.encoding == Encoding::rle_dictionary) {
    group.pages.insert(group.pages.begin(),
                       {PageType::dictionary_page, Encoding::plain, std::ssize(dictionary),
                        plain(kind.physical, dictionary)});
  }
  TestFile file{.physical = kind.physical, .optional = true, .type_length = fixed_size};
  if (kind.type == TypeId::string) file.converted_type = 0;
  file.groups = {group};
  return file;
}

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

TEST(DecodeRuns, ListsMoreSpansThanFitAtOnce) {
  Rows rows;
  for (u64 run = 0; run < 1100; ++run) {
    rows.insert(rows.end(), 8 + run % 3,
                run % 3 == 0 ? std::nullopt : std::optional(little_endian(run % 5, 8)));
  }
  EXPECT_EQ(scan(file_of(kinds[4], rows, rows.size()), {TypeId::int64}).rows, rows);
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
