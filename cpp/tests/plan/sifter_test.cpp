#include "headrace/operators/sifter.hpp"

#include <gtest/gtest.h>

#include "headrace/compute/gather.hpp"
#include "headrace/operators/frame_scan.hpp"
#include "tests/plan/plan_builders.hpp"
#include "tests/support/test_device.hpp"

namespace headrace::test {
namespace {

const DataType int64{TypeId::int64};

std::shared_ptr<const JoinFilter> filter_of(const std::vector<i64>& keys, KeyRange range) {
  Workspace workspace = test::workspace();
  const Column column{int64, std::ssize(keys), {}, workspace.upload(keys)};
  auto filter = std::make_shared<const JoinFilter>(workspace, column, range);
  workspace.stream().synchronize();
  return filter;
}

Task<> receive_first_column(Context& context, Channel& channel, std::vector<i64>& values) {
  Workspace workspace = context.workspace();
  for (;;) {
    const std::optional<Message> message = co_await channel.receive();
    if (!message) co_return;
    const Column column = flatten(workspace, message->chunk.columns.front());
    for (const i64 value : to_host<i64>(workspace, column.data)) values.push_back(value);
  }
}

Task<> scan_and_close(Context& context, const HostFrame& frame, const std::vector<DataType>& types,
                      Channel& channel) {
  co_await scan_frame(context, &frame, types, frame.rows(), channel);
  channel.close();
}

TEST(Sifter, WaitsForItsFiltersAndKeepsTheRowsThatPassThemAll) {
  Table table(2);
  for (i64 row = 0; row < 1000; ++row) {
    table[0].push_back(row);
    table[1].push_back(row % 10);
  }
  const std::vector types{int64, int64};
  const HostFrame frame = frame_of(table, 300);
  frame.expect_types(types);
  Context context(device(), std::make_shared<CudaMemoryResource>(),
                  std::make_shared<Budget>(1U << 30), {.chunk_bytes = 1600});
  Channel channel(context, 2, true);
  std::vector<i64> values;
  Sifter sifter(context, true);
  sifter.expect_filter();
  context.spawn(scan_and_close(context, frame, types, channel));
  context.spawn(sifter.run(channel));
  context.spawn(receive_first_column(context, sifter.output(), values));
  sifter.add({0, filter_of({3, 4, 14, 507, 993, 999}, {3, 999}), false});
  EXPECT_FALSE(context.join_for(std::chrono::milliseconds(20)));
  EXPECT_EQ(sifter.output().rows_sent(), 0);
  sifter.add({1, filter_of({3, 7, 9}, {3, 9}), true});
  sifter.stop_expecting_filter();
  context.join();
  context.throw_if_failed();
  EXPECT_EQ(values, (std::vector<i64>{3, 507, 993, 999}));
  EXPECT_EQ(context.counters().rows_dropped_by_join_filters, 996U);
}

}  // namespace
}  // namespace headrace::test
