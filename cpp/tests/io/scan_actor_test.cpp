#include <gtest/gtest.h>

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

}  // namespace
}  // namespace headrace::test
