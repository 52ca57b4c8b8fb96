#include <gtest/gtest.h>

#include <algorithm>
#include <functional>

#include "headrace/io/parquet/filter_policy.hpp"
#include "tests/io/encoders.hpp"

namespace headrace::test {
namespace {

using parquet::CompressionCodec;
using RowTest = std::function<bool(u64)>;

const DataType int64{TypeId::int64};
// Batches of about a thousand integers.
const QuerySettings small_batches{.chunk_bytes = 1};

Rows numbers(u64 count) {
  Rows rows;
  for (u64 row = 0; row < count; ++row) rows.emplace_back(little_endian(row, 8));
  return rows;
}

Rows rows_where(const Rows& rows, const RowTest& is_kept) {
  Rows kept;
  for (u64 row = 0; row < rows.size(); ++row) {
    if (is_kept(row)) kept.push_back(rows[row]);
  }
  return kept;
}

// It is exact, since its keys are dense enough for a bitmap.
ScanFilters::Entry number_filter(int column, u64 count, const RowTest& is_key) {
  std::vector<Bytes> keys;
  for (const auto& key : rows_where(numbers(count), is_key)) keys.push_back(key.value_or(""));
  return {column, filter_of(int64, keys)};
}

TestFile groups_of(const Kind& kind, const Rows& rows, i64 group_rows, std::size_t page_rows) {
  TestFile file = file_of(kind, {}, page_rows);
  file.groups.clear();
  for (auto first = rows.begin(); first != rows.end(); first += group_rows) {
    file.groups.push_back(file_of(kind, Rows(first, first + group_rows), page_rows).groups[0]);
  }
  return file;
}

TestFile row_numbers(u64 groups, u64 group_rows, std::size_t page_rows, bool has_bounds) {
  TestFile file =
      groups_of(kinds[3], numbers(groups * group_rows), static_cast<i64>(group_rows), page_rows);
  for (u64 i = 0; has_bounds && i < groups; ++i) {
    file.groups[i]
        .statistics.binary(5, little_endian((i + 1) * group_rows - 1, 8))
        .binary(6, little_endian(i * group_rows, 8));
  }
  return file;
}

ScanResult scan_by_key(const TestFile& values, const TestFile& keys, TypeId type,
                       ScanOptions options) {
  options.more_columns = {{"y", int64}};
  return scan(TemporaryFile(side_by_side({values, keys})).path(), {type}, options);
}

class JoinFilters : public testing::TestWithParam<Kind> {};

TEST_P(JoinFilters, LeaveTheSurvivorsOfAnotherColumn) {
  const Kind& kind = GetParam();
  const RowTest survives = [](u64 row) { return row % 7 == 0 ? row / 200 != 1 : row % 300 == 299; };
  const ArrivingFilter filter{number_filter(1, 900, survives)};
  const TestFile keys = row_numbers(3, 300, 170, false);
  const Rows rows = random_rows(kind.physical, 900, true, 1);
  TestFile values = groups_of(kind, rows, 300, 100);
  const ScanResult result = scan_by_key(values, keys, kind.type, {.filters = {filter}});
  EXPECT_EQ(result.rows, rows_where(rows, survives));
  EXPECT_EQ(result.rows_dropped, 900 - result.rows.size());

  values.codec = CompressionCodec::zstd;
  for (TestGroup& group : values.groups) group.statistics.integer(3, 0);  // Denies the nulls.
  EXPECT_EQ(
      scan_by_key(values, keys, kind.type, {.slice = RowSlice{133, 470}, .filters = {filter}}).rows,
      rows_where(rows, [&](u64 row) { return row >= 133 && row < 603 && survives(row); }));
}

// A Bloom filter may pass more than its keys.
TEST_P(JoinFilters, TestKeysOfEveryKind) {
  const Kind& kind = GetParam();
  const Rows rows = random_rows(kind.physical, 400, true, 2);
  std::vector<Bytes> keys;
  for (std::size_t row = 0; keys.size() < (kind.type == TypeId::boolean ? 1 : 5); row += 9) {
    const std::optional<Bytes>& value = rows.at(row);
    if (value) keys.push_back(*value);
  }
  const auto matches = [&](const Rows& some) {
    return rows_where(some, [&](u64 row) { return std::ranges::count(keys, some[row]) > 0; });
  };
  TestFile file = groups_of(kind, rows, 200, 120);
  file.codec = CompressionCodec::snappy;
  for (TestGroup& group : file.groups) group.statistics.integer(3, 0);
  const ScanResult result =
      scan(file, {kind.type}, {.filters = {{{0, filter_of({kind.type}, keys)}}}});
  EXPECT_EQ(matches(result.rows), matches(rows));
  EXPECT_LT(result.rows.size(), matches(rows).size() + 40);
  EXPECT_EQ(std::ranges::count(result.rows, std::optional<Bytes>()), 0);
}

INSTANTIATE_TEST_SUITE_P(Encodings, JoinFilters, testing::ValuesIn(kinds),
                         [](const auto& test) { return test.param.name; });

TEST(JoinFilter, PrunesRowGroupsOutsideItsRange) {
  const TestFile file = row_numbers(6, 100, 100, true);
  const RowTest survives = [](u64 row) { return row == 199 || row == 300; };
  const ScanResult result = scan(file, int64, {.filters = {{number_filter(0, 600, survives)}}});
  EXPECT_EQ(result.rows, rows_where(numbers(600), survives));
  EXPECT_EQ(result.row_groups_pruned, 3U);
  EXPECT_EQ(result.row_groups_read, 3U);
  EXPECT_EQ(result.rows_dropped, 298U);
  EXPECT_EQ(2 * result.bytes_read, scan(file, int64).bytes_read);
}

TEST(JoinFilter, PrunesOnlyByBoundsThatItCanTrust) {
  const auto int32 = [](i64 value) { return little_endian(static_cast<u64>(value), 4); };
  const ArrivingFilter filter{{0, filter_of({TypeId::int32}, {int32(-5), int32(3)})}};
  const auto is_pruned = [&](const ThriftStruct& statistics) {
    TestFile file = file_of(kinds[2], Rows(4), 4);
    file.groups[0].statistics = statistics;
    return scan(file, {TypeId::int32}, {.filters = {filter}}).row_groups_pruned == 1;
  };
  const auto bounds = [&](i64 least, i64 greatest) {
    return ThriftStruct().binary(5, int32(greatest)).binary(6, int32(least));
  };
  EXPECT_TRUE(is_pruned(bounds(-9, -6)));
  EXPECT_FALSE(is_pruned(bounds(-9, -5)));
  EXPECT_FALSE(is_pruned(bounds(3, 9)));
  EXPECT_TRUE(is_pruned(bounds(4, 9)));
  EXPECT_FALSE(is_pruned(bounds(9, 4)));
  EXPECT_FALSE(is_pruned({}));
  EXPECT_TRUE(is_pruned(ThriftStruct().integer(3, 4)));  // All null.
}

TEST(JoinFilter, WithoutKeysPrunesEverything) {
  const ScanResult result =
      scan(row_numbers(2, 4000, 500, false), int64,
           {.settings = small_batches, .filters = {{{0, filter_of(int64, {})}}}});
  EXPECT_GT(result.batches, 2U);
  EXPECT_EQ(result.row_count, 0);
  EXPECT_EQ(result.row_groups_pruned, 2U);
  EXPECT_EQ(result.row_groups_read + result.bytes_read, 0U);
}

TEST(JoinFilter, AppliesFromTheBatchAfterItArrives) {
  const ArrivingFilter even{number_filter(0, 6000, [](u64 row) { return row % 2 == 0; }), 1};
  const ArrivingFilter some{number_filter(0, 5000, [](u64 row) { return row % 3 == 0; }), 3};
  const ScanResult result = scan(row_numbers(6, 1000, 400, true), int64,
                                 {.settings = small_batches, .filters = {even, some}});
  ASSERT_EQ(result.batches, 6U);
  EXPECT_EQ(result.rows, rows_where(numbers(5000), [](u64 row) {
              return row < 1000 || row % (row < 3000 ? 2 : 6) == 0;
            }));
  EXPECT_EQ(result.row_groups_pruned, 1U);
}

// Damage shows which pages were touched.
TEST(JoinFilter, SkipsPagesWithoutSurvivors) {
  const RowTest survives = [](u64 row) { return row % 500 == 149 || row % 500 == 200; };
  const ScanOptions options{.settings = small_batches,
                            .filters = {{number_filter(1, 1500, survives)}}};
  const TestFile keys = row_numbers(3, 500, 500, false);
  const Rows rows = random_rows(PhysicalType::int64, 1500, false, 3);
  TestFile values = groups_of(kinds[3], rows, 500, 50);
  values.codec = CompressionCodec::snappy;
  values.groups[0].pages[3].values.resize(8);
  values.groups[2].pages[3].stated_size = 900;
  EXPECT_EQ(scan_by_key(values, keys, TypeId::int64, options).rows, rows_where(rows, survives));

  // The first batch has nothing to go by, and decompresses all its pages in one call.
  values.groups[0].pages[3].stated_size = 100;
  const std::optional<Error> error =
      error_of([&] { scan_by_key(values, keys, TypeId::int64, options); });
  EXPECT_TRUE(error && Bytes(error->what()).find("cannot be decompressed") != Bytes::npos);
}

TEST(JoinFilter, NeverSeesDamagedStrings) {
  TestFile file = file_of(kinds[9], Rows(50, "a string that is not inline"), 50);
  file.groups[0].pages[0].values[1] = '\x7f';
  const ArrivingFilter filter{{0, filter_of({TypeId::string}, {"key"})}};
  const std::optional<Error> error =
      error_of([&] { scan(file, {TypeId::string}, {.filters = {filter}}); });
  EXPECT_TRUE(error && error->kind() == ErrorKind::corrupt_data);
}

TEST(JoinFilter, KeepsTheMemoryBoundInARowGroupThatIsCut) {
  constexpr std::size_t limit = 450'000;
  constexpr u64 count = 12'000;
  const RowTest survives = [](u64 row) { return row % 3 != 0; };
  const Rows rows = random_rows(PhysicalType::int64, count, true, 4);
  const ScanResult result =
      scan_by_key(file_of(kinds[3], rows, 700), row_numbers(1, count, 1100, true), TypeId::int64,
                  {.memory_limit = limit, .filters = {{number_filter(1, count, survives)}}});
  EXPECT_EQ(result.rows, rows_where(rows, survives));
  EXPECT_GT(result.batches, 4U);
  EXPECT_EQ(result.row_groups_read, 1U);
  EXPECT_LE(result.peak_bytes, limit / 3);
}

TEST(FilterPolicy, RestsAFilterThatRejectsLittleUntilItDoesBetter) {
  const std::vector<ScanFilters::Entry> arrived{{0, nullptr}, {1, nullptr}};
  parquet::FilterPolicy policy;
  std::vector<int> trials;
  for (int batch = 0; batch < 30; ++batch) {
    const parquet::FilterChoice choice = policy.choose(arrived);
    ASSERT_EQ(choice.filters.front().column, 0);
    parquet::FilterOutcome outcome{1000, 1000, {100}};
    if (choice.filters.size() == 2) {
      trials.push_back(batch);
      outcome.rows_left.push_back(batch < 20 ? 90 : 10);
    }
    policy.learn(choice, outcome);
  }
  EXPECT_EQ(trials, (std::vector{0, 9, 26, 27, 28, 29}));
}

TEST(FilterPolicy, DefersDecompressionWhileThatAvoidsMuch) {
  const std::vector<ScanFilters::Entry> arrived{{0, nullptr}};
  parquet::FilterPolicy policy;
  for (const u64 avoidable : {0, 700, 100}) {
    policy.learn(policy.choose(arrived), {1000, 1000, {1}, 1000, avoidable});
    EXPECT_EQ(policy.choose(arrived).defers_decompression, avoidable == 700);
  }
}

}  // namespace
}  // namespace headrace::test
