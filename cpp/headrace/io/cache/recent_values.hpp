// Immutable values by key, of which the least recently used go when they outgrow a size.
#pragma once

#include <cstddef>
#include <list>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>

namespace headrace {

// Thread-safe.
template <class Value>
class RecentValues {
 public:
  explicit RecentValues(std::size_t capacity) : capacity_(capacity) {}

  std::shared_ptr<const Value> find(std::string_view key) {
    const std::lock_guard lock(mutex_);
    const auto found = index_.find(key);
    if (found == index_.end()) return nullptr;
    entries_.splice(entries_.end(), entries_, found->second);
    return found->second->value;
  }

  void add(std::string key, std::shared_ptr<const Value> value, std::size_t bytes) {
    bytes += key.size() + sizeof(Entry);
    const std::lock_guard lock(mutex_);
    if (bytes > capacity_ || index_.contains(key)) return;
    for (; bytes_ + bytes > capacity_; entries_.pop_front()) {
      bytes_ -= entries_.front().bytes;
      index_.erase(entries_.front().key);
    }
    const auto entry = entries_.insert(entries_.end(), {std::move(key), std::move(value), bytes});
    index_.emplace(entry->key, entry);
    bytes_ += bytes;
  }

 private:
  struct Entry {
    std::string key;
    std::shared_ptr<const Value> value;
    std::size_t bytes;
  };

  std::size_t capacity_;
  std::mutex mutex_;
  std::size_t bytes_ = 0;
  std::list<Entry> entries_;  // The least recently used first.
  std::unordered_map<std::string_view, typename std::list<Entry>::iterator> index_;
};

}  // namespace headrace
