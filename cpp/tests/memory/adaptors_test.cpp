#include <gtest/gtest.h>

#include <thread>

#include "headrace/memory/cuda_async.hpp"
#include "headrace/memory/guards.hpp"
#include "headrace/memory/observers.hpp"
#include "headrace/memory/pool.hpp"
#include "tests/support/errors.hpp"
#include "tests/support/test_device.hpp"

namespace headrace::test {
namespace {

std::shared_ptr<MemoryResource> plain() { return std::make_shared<CudaMemoryResource>(&device()); }

TEST(Resources, TheDriversPoolGivesUsableMemory) {
  auto account = std::make_shared<MemoryAccount>();
  account->resource = std::make_shared<CudaAsyncMemoryResource>(device(), 1U << 20);
  account->budget = std::make_shared<Budget>(1U << 20);
  Workspace space(device(), account);
  const std::vector<i32> values{1, 2, 3};
  EXPECT_EQ(to_host<i32>(space, space.upload(values)), values);
}

TEST(Resources, AnImpossibleAlignmentOrSizeIsRefused) {
  PoolMemoryResource pool(device(), plain());
  EXPECT_EQ(error_from([&] { pool.allocate_sync(8, 512); }), ErrorKind::invalid_operation);
  EXPECT_EQ(error_from([&] { pool.allocate_sync(8, 24); }), ErrorKind::invalid_operation);
  EXPECT_EQ(error_from([&] { pool.allocate_sync(~std::size_t{0}); }), ErrorKind::out_of_memory);
}

TEST(Adaptors, ACallbackMayFreeToThePoolThatIsGrowing) {
  constexpr std::size_t bytes = std::size_t{2} << 20;
  std::shared_ptr<PoolMemoryResource> pool;
  void* held = nullptr;
  const auto make_room = [&](std::size_t) {
    if (held == nullptr) return false;
    pool->deallocate_sync(std::exchange(held, nullptr), bytes);
    pool->release();
    return true;
  };
  const auto limited = std::make_shared<LimitingResourceAdaptor>(plain(), bytes);
  pool = std::make_shared<PoolMemoryResource>(
      device(), std::make_shared<FailureCallbackResourceAdaptor>(limited, make_room));
  held = pool->allocate_sync(bytes);
  EXPECT_NE(pool->allocate_sync(bytes), nullptr);
  EXPECT_EQ(held, nullptr);
  EXPECT_EQ(error_from([&] { pool->allocate_sync(1); }), ErrorKind::out_of_memory);
  pool.reset();
  EXPECT_EQ(limited->allocated_bytes(), 0);
}

TEST(Adaptors, ThreadsShareAStackOfThem) {
  constexpr int threads = 4;
  constexpr int rounds = 500;
  constexpr std::size_t most_bytes = 4096;
  const auto pool = std::make_shared<PoolMemoryResource>(device(), plain(), 0, 1U << 20);
  const auto limited = std::make_shared<LimitingResourceAdaptor>(pool, threads * most_bytes);
  const auto tracked = std::make_shared<TrackingResourceAdaptor>(limited);
  StatisticsResourceAdaptor counted(tracked);
  {
    std::vector<std::jthread> users;
    users.reserve(threads);
    for (int i = 0; i < threads; ++i) {
      users.emplace_back([&counted] {
        const StreamLease stream = device().lease_stream();
        for (std::size_t round = 1; round <= rounds; ++round) {
          const std::size_t bytes = 1 + (round * 97 % most_bytes);
          void* pointer = counted.allocate(*stream, bytes);
          stream->fill(pointer, 1, bytes);
          counted.deallocate(*stream, pointer, bytes);
        }
      });
    }
  }
  EXPECT_EQ(counted.counters().allocations.total, threads * rounds);
  EXPECT_LE(counted.counters().allocations.peak, threads);
  EXPECT_EQ(counted.counters().bytes.current, 0);
  EXPECT_EQ(tracked->outstanding_allocations(), "");
  EXPECT_EQ(limited->allocated_bytes(), 0);
  pool->release();
  EXPECT_EQ(pool->size(), 0);
}

}  // namespace
}  // namespace headrace::test
