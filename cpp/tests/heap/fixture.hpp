// The heap's tests are compiled for the GPU and for the host device, and each copy runs only on its
// own. The fixture can audit a heap's state, and make the host device switch threads at atomics.
#pragma once

#include <gtest/gtest.h>

#include <random>

#include "headrace/device/host_block.hpp"
#include "headrace/heap/heap.hpp"
#include "tests/support/errors.hpp"
#include "tests/support/test_device.hpp"

#ifdef __CUDACC__
#define HEAP_TEST(name) TEST_F(HeapOnGpu, name)
#else
#define HEAP_TEST(name) TEST_F(HeapOnHost, name)
#endif

namespace headrace::heap {
inline namespace HR_TARGET {

// While it lives, the host device switches threads before every atomic. Now and then it leaves a
// thread behind for long enough that a block can be emptied, freed and reused.
class ThreadSwitching {
 public:
#ifdef __CUDACC__
  explicit ThreadSwitching(u32 /*seed*/) {}
#else
  explicit ThreadSwitching(u32 seed) {
    static std::minstd_rand random;
    random.seed(seed + 1);
    detail::host_thread_switch = [] {
      for (auto turns = random() % 24 == 0 ? random() % 150 : 1; turns > 0; --turns) {
        yield_host_thread();
      }
    };
  }
  ThreadSwitching(const ThreadSwitching&) = delete;
  ThreadSwitching& operator=(const ThreadSwitching&) = delete;
  ~ThreadSwitching() { detail::host_thread_switch = nullptr; }
#endif
};

class Fixture : public testing::Test {
 protected:
  void SetUp() override {
    if (test::device().is_host() == targets_gpu) GTEST_SKIP();
  }

  template <class T>
  Buffer zeroed(std::size_t count) {
    Buffer buffer = memory().allocate(count * sizeof(T));
    memory().stream().fill(buffer.data(), 0, buffer.size());
    return buffer;
  }

  template <class T>
  std::vector<T> download(const Buffer& buffer) {
    return memory().download(buffer.as<T>(), buffer.size() / sizeof(T));
  }

  // Every level of every bitmap must follow from the slot words and the tags. Returns each block's
  // live slots.
  std::vector<u64> audit(const RawView& view, u32 types) {
    const detail::Blocks& blocks = view.blocks;
    const std::vector<u16> tags = memory().download(blocks.tags, blocks.count);
    std::vector<u64> slots = memory().download(blocks.slots, blocks.count);
    std::vector<u64> expected(((2 * types) + 1) * blocks.bitmap_words);
    detail::Blocks model = blocks;
    model.bitmaps = expected.data();
    const auto add = [](const detail::Bitmap& bitmap, u32 index) {
      for (u32 height = 0; height == 0 || !bitmap.is_top(height - 1); ++height, index /= 64) {
        bitmap.level(height)[index / 64] |= detail::bit(index);
      }
    };
    u32 impossible_blocks = 0;
    for (u32 block = 0; block < blocks.count; ++block) {
      const Kind kind = Kind::of(tags[block]);
      u64& live = slots[block];
      impossible_blocks += kind.type == 0 ? live != ~u64{0} : live == 0 || live > kind.all_slots();
      add(kind.type == 0 ? model.free() : model.allocated(kind.type), block);
      if (kind.room_in(live) != 0) add(model.partial(kind.type), block);
      live &= kind.all_slots();
    }
    EXPECT_EQ(impossible_blocks, 0);
    EXPECT_TRUE(memory().download(blocks.bitmaps, expected.size()) == expected) << "bitmaps";
    return slots;
  }

  Memory& memory() {
    if (!memory_) memory_ = std::make_unique<Memory>(*stream_);
    return *memory_;
  }

 private:
  StreamLease stream_ = test::device().lease_stream();
  std::unique_ptr<Memory> memory_;
};

using HeapOnGpu = Fixture;
using HeapOnHost = Fixture;

}  // namespace HR_TARGET
}  // namespace headrace::heap
