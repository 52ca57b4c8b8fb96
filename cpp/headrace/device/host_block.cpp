#include "headrace/device/host_block.hpp"

#include <algorithm>
#include <array>
#include <numeric>
#include <vector>

#include "headrace/device/error.hpp"
#include "headrace/device/host_fiber.hpp"
#include "headrace/device/host_memory.hpp"
#include "headrace/device/immortal.hpp"
#include "headrace/device/simt.hpp"

namespace headrace {
namespace {

constexpr u32 max_threads = 1024;

class BlockRunner {
 public:
  static BlockRunner& instance() {
    static const Immortal<BlockRunner> runner;
    return *runner;
  }

  void run(const KernelCode& kernel, u32 blocks, const void* args) {
    expect(kernel.threads % warp_lanes == 0 && kernel.threads <= max_threads,
           "a block is 1 to 32 whole warps");
    kernel_ = &kernel;
    args_ = args;
    std::vector<u8> shared(kernel.shared_bytes);
    block_ = {0,
              0,
              blocks,
              shared.data(),
              [] { instance().wait_for_block(); },
              [](u64 value) { return instance().exchange(value); }};

    std::vector<u32> order(blocks);
    std::iota(order.begin(), order.end(), 0);
    for (u32 i = blocks; i > 1; --i) std::swap(order[i - 1], order[random_below(i)]);
    for (const u32 block : order) {
      block_.block = block;
      std::ranges::fill(shared, poison_byte);
      run_block();
    }
  }

  void yield() {
    runnable_[runnable_count_++] = block_.thread;
    leave(fibers_[block_.thread]);
  }

 private:
  struct Warp {
    u32 alive = 0;
    u32 arrived = 0;
    // Two, since one lane can reach the next collective while another still reads the last.
    std::array<HostExchange, 2> exchanges{};
    u32 turn = 0;
  };

  void run_block() {
    alive_ = kernel_->threads;
    at_barrier_.clear();
    runnable_count_ = 0;
    for (u32 warp = 0; warp < alive_ / warp_lanes; ++warp) warps_[warp] = {all_lanes};
    for (u32 thread = 0; thread < alive_; ++thread) {
      fibers_[thread].restart([] { instance().run_thread(); });
      runnable_[runnable_count_++] = thread;
    }
    leave(caller_);
    if (alive_ != 0) {
      fail(ErrorKind::device, "kernel ", kernel_->name,
           " would hang: its threads wait at different barriers");
    }
  }

  void run_thread() {
    Fiber::entered();
    kernel_->host(args_, 0, &block_);
    const u32 thread = block_.thread;
    --alive_;
    warps_[thread / warp_lanes].alive &= ~(1U << thread % warp_lanes);
    release_warp_if_complete(thread / warp_lanes);
    release_block_if_complete();
    leave(fibers_[thread]);
  }

  void wait_for_block() {
    at_barrier_.push_back(block_.thread);
    release_block_if_complete();
    leave(fibers_[block_.thread]);
  }

  const HostExchange* exchange(u64 value) {
    const u32 thread = block_.thread;
    Warp& warp = warps_[thread / warp_lanes];
    HostExchange& exchange = warp.exchanges[warp.turn];
    exchange.values[thread % warp_lanes] = value;
    warp.arrived |= 1U << thread % warp_lanes;
    release_warp_if_complete(thread / warp_lanes);
    leave(fibers_[thread]);
    return &exchange;
  }

  void release_warp_if_complete(u32 index) {
    Warp& warp = warps_[index];
    if (warp.arrived == 0 || warp.arrived != warp.alive) return;
    warp.exchanges[warp.turn].present = warp.arrived;
    for (; warp.arrived != 0; warp.arrived &= warp.arrived - 1) {
      runnable_[runnable_count_++] = (index * warp_lanes) + trailing_zeros(warp.arrived);
    }
    warp.turn ^= 1;
  }

  void release_block_if_complete() {
    if (at_barrier_.size() != alive_) return;
    for (const u32 thread : at_barrier_) runnable_[runnable_count_++] = thread;
    at_barrier_.clear();
  }

  // Switches to a random runnable thread, or back to the caller if there is none.
  void leave(Fiber& current) {
    if (runnable_count_ == 0) {
      current.switch_to(caller_);
      return;
    }
    u32& chosen = runnable_[random_below(runnable_count_)];
    block_.thread = chosen;
    chosen = runnable_[--runnable_count_];
    current.switch_to(fibers_[block_.thread]);
  }

  u32 random_below(u32 bound) {
    random_ = (random_ * 6364136223846793005U) + 1442695040888963407U;
    return static_cast<u32>(((random_ >> 32) * bound) >> 32);
  }

  const KernelCode* kernel_ = nullptr;
  const void* args_ = nullptr;
  HostBlock block_{};
  Fiber caller_;
  std::array<Fiber, max_threads> fibers_;
  std::array<Warp, max_threads / warp_lanes> warps_;
  std::array<u32, max_threads> runnable_{};
  u32 runnable_count_ = 0;
  std::vector<u32> at_barrier_;
  u32 alive_ = 0;
  u64 random_ = 1;
};

}  // namespace

void run_host_blocks(const KernelCode& kernel, u32 blocks, const void* args) {
  BlockRunner::instance().run(kernel, blocks, args);
}

void yield_host_thread() { BlockRunner::instance().yield(); }

}  // namespace headrace
