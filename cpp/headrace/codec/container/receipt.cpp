#include "headrace/codec/container/receipt.hpp"

#include <algorithm>
#include <atomic>
#include <cstring>
#include <mutex>
#include <vector>

#include "headrace/device/error.hpp"
#include "headrace/device/per_device.hpp"

namespace headrace::codec::container {
namespace {

constexpr u64 pending = ~u64{0};
// Each word is followed by room for a fetch.
constexpr std::size_t slot_words = 1 + max_fetch_bytes / sizeof(u64);
constexpr std::size_t words_per_page = 512 * slot_words;

u64 load(u64* word) { return std::atomic_ref(*word).load(std::memory_order_acquire); }

// Pinning memory is slow, so words are reused: but only once their value has arrived.
class WordPool {
 public:
  explicit WordPool(Device& device) : device_(device) {}

  u64* take() {
    const std::lock_guard lock(mutex_);
    if (free_.empty()) refill();
    u64* word = free_.back();
    free_.pop_back();
    *word = pending;
    return word;
  }

  void give_back(u64* word) {
    const std::lock_guard lock(mutex_);
    dropped_.push_back(word);
  }

 private:
  void refill() {
    const auto arrived =
        std::ranges::partition(dropped_, [](u64* word) { return load(word) == pending; });
    free_.assign(arrived.begin(), arrived.end());
    dropped_.erase(arrived.begin(), arrived.end());
    if (!free_.empty()) return;
    auto* page = static_cast<u64*>(device_.allocate_pinned(words_per_page * sizeof(u64)));
    for (std::size_t i = 0; i < words_per_page; i += slot_words) free_.push_back(page + i);
  }

  Device& device_;
  std::mutex mutex_;
  std::vector<u64*> free_;
  std::vector<u64*> dropped_;
};

}  // namespace

Receipt::Receipt(Device& device) {
  auto& pool = per_device<WordPool>(device);
  word_ = {pool.take(), [&pool](u64* word) { pool.give_back(word); }};
}

bool Receipt::ready() const { return issued() && load(address()) != pending; }

u64 Receipt::value() const {
  if (!ready()) {
    fail(ErrorKind::invalid_operation, "the result is not there yet: ",
         issued() ? "synchronise the stream first" : "no work has been queued for it");
  }
  return load(address());
}

void fetch(Stream& stream, void* to, const void* from, std::size_t bytes) {
  expect(bytes <= max_fetch_bytes, "a fetch fits its slot");
  const Receipt slot(stream.device());
  stream.copy(slot.address() + 1, from, bytes, CopyKind::to_host);
  stream.synchronize();
  std::memcpy(to, slot.address() + 1, bytes);
  *slot.address() = 0;
}

}  // namespace headrace::codec::container
