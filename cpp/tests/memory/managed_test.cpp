// These use the host device whatever the test device is, since only it has a modelled card.
#include "headrace/memory/managed.hpp"

#include <gtest/gtest.h>

#include "headrace/device/host_memory.hpp"
#include "headrace/device/memory_driver.hpp"
#include "tests/support/errors.hpp"

namespace headrace::test {
namespace {

constexpr std::size_t page = HostPaging::page_bytes;
constexpr std::size_t card_pages = 16;

class ModelledCard : public testing::Test {
 protected:
  void SetUp() override {
    model_host_card(host_memory_driver().usage().used_bytes + (card_pages * page));
  }
  void TearDown() override { end_host_card_model(); }

  StreamLease stream = host_device().lease_stream();
  std::shared_ptr<MemoryResource> managed = std::make_shared<ManagedMemoryResource>();
};

TEST_F(ModelledCard, OnlyManagedMemoryOutgrowsIt) {
  constexpr std::size_t bytes = 3 * card_pages * page;
  EXPECT_EQ(error_from([&] { host_device().allocate(bytes); }), ErrorKind::out_of_memory);
  auto* memory = static_cast<u8*>(managed->allocate(*stream, bytes));
  stream->fill(memory, 7, bytes);
  stream->synchronize();
  EXPECT_EQ(host_memory_driver().usage().free_bytes, 0);
  const PagingRecord record = end_host_card_model();
  EXPECT_GE(record.faults, 3 * card_pages);
  EXPECT_EQ(record.evicted_pages, record.faults - card_pages);
  EXPECT_EQ(std::vector(memory, memory + bytes), std::vector<u8>(bytes, 7));
  managed->deallocate(*stream, memory, bytes);
}

TEST_F(ModelledCard, OnlyTouchedPagesFaultAndOnlyOnce) {
  auto* memory = static_cast<u8*>(managed->allocate(*stream, 8 * page));
  for (const std::size_t offset : {page, page + 100, 5 * page}) stream->fill(memory + offset, 1, 8);
  managed->deallocate(*stream, memory, 8 * page);
  EXPECT_EQ(end_host_card_model().faults, 2);
}

TEST_F(ModelledCard, PrefetchedPagesDoNotFault) {
  PrefetchResourceAdaptor prefetching(std::make_shared<ManagedMemoryResource>(nullptr, true));
  void* memory = prefetching.allocate(*stream, 8 * page);
  stream->fill(memory, 1, 8 * page);
  prefetching.deallocate(*stream, memory, 8 * page);

  const PagingRecord record = end_host_card_model();
  EXPECT_EQ(record.faults, 0);
  EXPECT_EQ(record.prefetched_pages, 8);
  std::vector<ManagedCall::Kind> kinds;
  for (const ManagedCall& call : record.calls) {
    kinds.push_back(call.kind);
    EXPECT_EQ(call.start, memory);
    EXPECT_EQ(call.bytes, 8 * page);
  }
  using enum ManagedCall::Kind;
  EXPECT_EQ(kinds, (std::vector{allocate, advise, prefetch}));
}

TEST_F(ModelledCard, PlainMemoryIsNeverPrefetched) {
  PrefetchResourceAdaptor prefetching(std::make_shared<CudaMemoryResource>());
  void* memory = prefetching.allocate(*stream, page);
  EXPECT_EQ(error_from([&] { host_memory_driver().prefetch(*stream, memory, page); }),
            ErrorKind::device);
  prefetching.deallocate(*stream, memory, page);
  EXPECT_TRUE(end_host_card_model().calls.empty());
}

}  // namespace
}  // namespace headrace::test
