#include "headrace/memory/budget.hpp"

#include <gtest/gtest.h>

#include "tests/support/errors.hpp"
#include "tests/support/test_device.hpp"

namespace headrace::test {
namespace {

TEST(Budget, ARequestIsGrantedWhenItFits) {
  const auto budget = std::make_shared<Budget>(100);
  std::optional<Reservation> held = budget->try_reserve(80);
  EXPECT_FALSE(budget->try_reserve(21));
  std::optional<Reservation> granted;
  budget->request(50, nullptr, [&](auto answer) { granted = std::move(answer); });
  EXPECT_FALSE(granted);
  held.reset();
  EXPECT_TRUE(granted);
  EXPECT_EQ(budget->reserved(), 50U);
}

TEST(Budget, RefusingAnswersOnlyThatOwnersRequests) {
  const auto budget = std::make_shared<Budget>(100);
  const int first = 0;
  const int second = 0;
  std::vector<const int*> refused;
  for (const int* owner : {&first, &second}) {
    budget->request(101, owner, [&refused, owner](auto answer) {
      if (!answer) refused.push_back(owner);
    });
  }
  EXPECT_TRUE(budget->refuse(&second));
  EXPECT_FALSE(budget->refuse(&second));
  EXPECT_EQ(refused, std::vector{&second});
}

TEST(Workspace, TheLimitHoldsUntilTheLastViewOfABufferGoes) {
  Workspace space = workspace(1024);
  Buffer part = space.allocate(1000).slice(10, 10);
  EXPECT_EQ(error_from([&] { space.allocate(1); }), ErrorKind::out_of_memory);
  part = {};
  EXPECT_EQ(space.allocate(1024).size(), 1024U);
  EXPECT_EQ(error_from([&] { space.allocate(~std::size_t{0}); }), ErrorKind::out_of_memory);
}

TEST(Workspace, UploadsKeepTheirValuesAfterTheSourceHasGone) {
  Workspace space = workspace();
  const Buffer first = space.upload(std::vector{1, 2, 3});
  const Buffer second = space.upload(std::vector{4, 5, 6});
  EXPECT_EQ(to_host<int>(space, first), (std::vector{1, 2, 3}));
  EXPECT_EQ(to_host<int>(space, second), (std::vector{4, 5, 6}));
}

}  // namespace
}  // namespace headrace::test
