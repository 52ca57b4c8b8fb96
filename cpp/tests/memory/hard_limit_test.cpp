#include "headrace/memory/hard_limit.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <random>

#include "headrace/device/memory_driver.hpp"
#include "headrace/memory/pool.hpp"
#include "tests/support/test_device.hpp"

namespace headrace::test {
namespace {

class HardLimit : public testing::Test {
 protected:
  std::shared_ptr<MemoryAccount> account_of(const std::shared_ptr<Budget>& budget) {
    auto account = std::make_shared<MemoryAccount>();
    account->budget = budget;
    account->resource = with_hard_limit(pool, budget);
    return account;
  }

  const std::size_t page = memory_driver(device()).smallest_page();
  const std::size_t limit = 512 * page;
  std::shared_ptr<Budget> budget = std::make_shared<Budget>(limit);
  std::shared_ptr<PoolMemoryResource> pool =
      std::make_shared<PoolMemoryResource>(device(), std::make_shared<CudaMemoryResource>());
};

TEST_F(HardLimit, ScatteredFreeMemoryServesOneLargeBlock) {
  Workspace space(device(), account_of(budget));
  std::vector<Buffer> kept;
  std::vector<Buffer> dropped;
  for (int i = 0; i < 60; ++i) {
    kept.push_back(space.allocate(page));
    space.stream().fill(kept.back().data(), i, page);
    dropped.push_back(space.allocate_zeroed(7 * page));
  }
  dropped.clear();
  const Buffer large = space.allocate_zeroed(420 * page);
  EXPECT_LE(pool->size(), limit);
  for (int i = 0; i < 60; i += 7) {
    EXPECT_EQ(to_host<u8>(space, kept[i].slice(page - 1, 1)), std::vector<u8>(1, i));
  }
}

TEST_F(HardLimit, StrandedBytesCountAgainstTheBudget) {
  Workspace space(device(), account_of(budget));
  std::vector<Buffer> halves(400);
  for (Buffer& half : halves) half = space.allocate(page / 2);
  const std::size_t full = budget->reserved();
  for (std::size_t i = 0; i < halves.size(); i += 2) halves[i] = {};
  EXPECT_EQ(budget->reserved(), full);
  halves.clear();
  EXPECT_EQ(budget->reserved(), 0);
}

TEST_F(HardLimit, WhateverIsGrantedIsFoundWithinTheLimit) {
  const auto account = account_of(budget);
  std::vector<Workspace> spaces;
  spaces.reserve(3);
  for (int i = 0; i < 3; ++i) spaces.emplace_back(device(), account);
  const std::size_t used_before = memory_driver(device()).usage().used_bytes;

  struct Live {
    Buffer buffer;
    Workspace* space;
    u8 value;
  };
  std::vector<Live> live;
  std::mt19937 random(4);
  std::size_t most_allocated = 0;
  for (int step = 0; step < 1000; ++step) {
    const std::size_t bytes = 1 + (random() % ((page / 8) << (random() % 10)));
    std::optional<Reservation> granted;
    while (!(granted = budget->try_reserve(reserved_size(bytes)))) {
      std::swap(live[random() % live.size()], live.back());
      const auto& [buffer, space, value] = live.back();
      if (random() % 4 == 0) {
        ASSERT_EQ(to_host<u8>(*space, buffer.slice(random() % buffer.size(), 1))[0], value);
      }
      live.pop_back();
    }
    Workspace& space = spaces[random() % spaces.size()];
    space.add_reservation(std::move(*granted));
    live.push_back({space.allocate(bytes), &space, static_cast<u8>(step)});
    space.stream().fill(live.back().buffer.data(), live.back().value, bytes);
    ASSERT_LE(pool->size(), limit);
    most_allocated = std::max<std::size_t>(most_allocated, account->allocated_bytes);
  }
  EXPECT_GT(most_allocated, limit / 10 * 9);
  // A GPU's driver keeps page tables, and others may be using the card.
  if (device().is_host()) {
    EXPECT_LE(memory_driver(device()).usage().used_bytes, used_before + limit);
  }
}

TEST_F(HardLimit, APoolKeepsItsMemoryUntilALowerLimitArrives) {
  Workspace(device(), account_of(budget)).allocate_zeroed(400 * page);
  EXPECT_GE(pool->size(), 400 * page);
  const auto small = account_of(std::make_shared<Budget>(100 * page));
  EXPECT_LE(pool->size(), 100 * page);

  Workspace(device(), account_of(budget)).allocate_zeroed(400 * page);
  EXPECT_LE(pool->size(), 100 * page);
}

TEST_F(HardLimit, QueriesOfOneBudgetCountItsLimitOnce) {
  EXPECT_EQ(account_of(budget)->resource, account_of(budget)->resource);
}

}  // namespace
}  // namespace headrace::test
