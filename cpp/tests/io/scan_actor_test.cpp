#include <gtest/gtest.h>

#include <thread>

#include "headrace/flow/spill/spiller.hpp"
#include "headrace/operators/parquet_scan.hpp"
#include "tests/io/encoders.hpp"
#include "tests/support/test_device.hpp"

namespace headrace::test {
namespace {

Task<> receive_all(Context& context, Channel& channel, Rows& rows) {
  Workspace workspace = context.workspace();
  for (;;) {
    const std::optional<Message> message = co_await channel.receive();
    if (!message) co_return;
    const Rows more = rows_of(workspace, message->chunk.columns.front());
    rows.insert(rows.end(), more.begin(), more.end());
  }
}

// Batches of several chunks each: some are pruned, and the others keep few rows or none.
TEST(ParquetScan, KeepsItsOrderWhenFiltersEmptyChunks) {
  const DataType int64{TypeId::int64};
  TestFile file = file_of(kinds[3], {}, 1);
  file.groups.clear();
  std::vector<Bytes> keys;
  for (u64 first = 0; first < 8000; first += 1000) {
    Rows rows;
    for (u64 row = first; row < first + 1000; ++row) {
      rows.emplace_back(little_endian(row, 8));
      if (row % 3 == 0 && first % 3000 == 1000) keys.push_back(little_endian(row, 8));
    }
    file.groups.push_back(file_of(kinds[3], rows, 500).groups[0]);
    file.groups.back()
        .statistics.binary(5, little_endian(first + 999, 8))
        .binary(6, little_endian(first, 8));
  }
  const TemporaryFile path(file.bytes());
  const ParquetScanRequest request{{path.path()}, {{"x", int64}}};
  ScanFilters filters;
  filters.add({0, filter_of(int64, keys)});
  Context context(device(), std::make_shared<CudaMemoryResource>(),
                  std::make_shared<Budget>(1U << 30), {.chunk_bytes = 2000});
  Channel channel(context, 2, true);
  Rows rows;
  ScanQuota quota(context);
  context.spawn(scan_parquet(context, request, filters, quota, channel));
  context.spawn(receive_all(context, channel, rows));
  context.join();
  context.throw_if_failed();
  EXPECT_EQ(rows, Rows(keys.begin(), keys.end()));
  EXPECT_EQ(context.counters().row_groups_pruned, 1U);
}

// How many row groups a scan reads while nobody takes its chunks. Afterwards all must arrive.
u64 groups_read_unasked(std::optional<SpillOptions> spilling, bool force_spill) {
  TestFile file = file_of(kinds[3], {}, 1);
  file.groups.clear();
  Rows expected;
  for (u64 group = 0; group < 16; ++group) {
    const Rows rows(2000, little_endian(group, 8));
    file.groups.push_back(file_of(kinds[3], rows, 2000).groups[0]);
    expected.insert(expected.end(), rows.begin(), rows.end());
  }
  const TemporaryFile path(file.bytes());
  const ParquetScanRequest request{{path.path()}, {{"x", {TypeId::int64}}}};
  const auto budget = std::make_shared<Budget>(1U << 30);
  if (spilling) Spiller::attach(*budget, *spilling);
  Context context(device(), std::make_shared<CudaMemoryResource>(), budget,
                  {.chunk_bytes = 16'000, .force_spill = force_spill});
  const ScanFilters filters;
  Channel channel(context, 1, true);
  ScanQuota quota(context);
  context.spawn(scan_parquet(context, request, filters, quota, channel));
  while (context.runtime().is_active()) std::this_thread::yield();
  const u64 groups = context.counters().row_groups_read;
  Rows rows;
  context.spawn(receive_all(context, channel, rows));
  context.join();
  context.throw_if_failed();
  EXPECT_EQ(rows, expected);
  return groups;
}

TEST(ParquetScan, ReadsAheadOnlyWhatCanSpill) {
  const SpillOptions spilling{.host_bytes = 1U << 24};
  const u64 with_lanes_alone = groups_read_unasked(std::nullopt, false);
  EXPECT_LT(with_lanes_alone, groups_read_unasked(spilling, false));
  EXPECT_LT(with_lanes_alone, groups_read_unasked(spilling, true));
}

}  // namespace
}  // namespace headrace::test
