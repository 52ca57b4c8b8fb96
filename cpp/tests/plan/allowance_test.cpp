#include "headrace/operators/allowance.hpp"

#include <gtest/gtest.h>

#include "headrace/memory/pool.hpp"
#include "tests/support/test_device.hpp"

namespace headrace::test {
namespace {

TEST(Allowances, ShareHalfOfABudgetAndLeaveEachOtherAFloor) {
  const auto budget = std::make_shared<Budget>(1600);
  const Context one_query(device(), default_pool(device()), budget, {});
  const Context other_query(device(), default_pool(device()), budget, {});
  const Context other_engine(device(), default_pool(device()), std::make_shared<Budget>(1600), {});
  Allowance greedy(one_query);
  Allowance modest(other_query);
  EXPECT_FALSE(greedy.try_hold(701));
  EXPECT_EQ(greedy.hold_up_to(1600), 700U);
  EXPECT_EQ(modest.available(), 100U);
  EXPECT_EQ(Allowance(other_engine).available(), 800U);

  modest.settle(10);
  EXPECT_EQ(greedy.available(), 790U);
  greedy.hold(900);
  EXPECT_EQ(modest.available(), 100U) << "an overdraft does not take another's floor";
}

}  // namespace
}  // namespace headrace::test
