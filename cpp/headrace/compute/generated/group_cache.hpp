// The first groups that a block meets, in shared memory, so that few groups or hot keys do not
// queue for the same words of device memory. An entry is a key, its slot's address, and copies of
// its state. The fewer the groups, the more copies there is room for, and the fewer threads share
// one. Buckets lead from a hash to an entry.
#pragma once

#include "headrace/compute/generated/group_key.hpp"
#include "headrace/compute/generated/tuning.hpp"
#include "headrace/device/simt.hpp"

namespace headrace::generated {

struct CacheMemory {
  u64 words[tuning::group_cache_words];
  u32 buckets[tuning::group_cache_buckets];
  u32 used_entries;
};

struct CacheShape {
  u32 copies;      // A power of two.
  u32 copy_words;  // Odd, which spreads the copies over the banks.
  u32 entry_words;
  u32 entries;
};

template <class Key>
struct GroupCache {
  static constexpr u32 none = ~0U;
  static constexpr u32 empty = 0;
  static constexpr u32 busy = 1;
  // Any other bucket has bits of the hash, above `first_entry` plus its entry's number.
  static constexpr u32 first_entry = 2;
  static constexpr u32 entry_mask = 0xfff;
  static constexpr u32 looks_at_busy_bucket = 8;

  struct Lookup {
    u32 entry = none;
    u32 vacancy = none;  // The bucket where a missing key belongs.
  };

  CacheMemory& memory;
  const CacheShape& shape;

  HR_DEVICE void clear(u32 threads) const {
    const u32 words = shape.entries * shape.entry_words;
    HR_NO_UNROLL
    for (u32 i = thread_index(); i < words; i += threads) memory.words[i] = 0;
    HR_NO_UNROLL
    for (u32 i = thread_index(); i < tuning::group_cache_buckets; i += threads) {
      memory.buckets[i] = empty;
    }
    if (thread_index() == 0) memory.used_entries = 0;
  }

  [[nodiscard]] HR_DEVICE u32 size() const {
    return lesser(atomic_load(&memory.used_entries), shape.entries);
  }
  [[nodiscard]] HR_DEVICE u64* key_of(u32 entry) const {
    return memory.words + (entry * shape.entry_words);
  }
  [[nodiscard]] HR_DEVICE u64* slot_of(u32 entry) const {
    return reinterpret_cast<u64*>(key_of(entry)[Key::word_count]);
  }
  // Indexed as a slot is, so its words start after a key's.
  [[nodiscard]] HR_DEVICE u64* state_of(u32 entry, u32 copy) const {
    return key_of(entry) + 1 + (copy * shape.copy_words);
  }

  // An entry's address depends on its bucket, which orders the loads without a fence.
  [[nodiscard]] HR_DEVICE Lookup find(const Key& key, u32 hash) const {
    HR_NO_UNROLL
    for (u32 probe = 0; probe < tuning::group_cache_probes; ++probe) {
      const u32 position = (hash + probe) % tuning::group_cache_buckets;
      const u32 bucket = atomic_load(memory.buckets + position);
      if (bucket < first_entry) return {none, position};
      const u32 entry = (bucket & entry_mask) - first_entry;
      if ((bucket ^ hash) <= entry_mask && key.matches(key_of(entry))) return {entry};
    }
    return {};
  }

  HR_DEVICE void offer(u32 vacancy, const Key& key, u32 hash, const u64* slot) const {
    u32* bucket = memory.buckets + vacancy;
    if (atomic_compare_swap(bucket, empty, busy) != empty) return;
    const u32 entry = atomic_add(&memory.used_entries, 1U);
    if (entry >= shape.entries) {
      atomic_store(bucket, empty);
      return;
    }
    key_of(entry)[0] = key.words[0];
    key.write_after_tag(key_of(entry));
    key_of(entry)[Key::word_count] = reinterpret_cast<u64>(slot);
    fence_block();
    atomic_store(bucket, (hash & ~entry_mask) | (first_entry + entry));
  }

  // After an offer, whoever won it: the vacancy's entry, if that is now this slot's.
  [[nodiscard]] HR_DEVICE u32 entry_for(u32 vacancy, const u64* slot) const {
    u32 bucket = busy;
    HR_NO_UNROLL
    for (u32 look = 0; look < looks_at_busy_bucket && bucket == busy; ++look) {
      bucket = atomic_load(memory.buckets + vacancy);
    }
    const u32 entry = (bucket & entry_mask) - first_entry;
    return bucket >= first_entry && slot_of(entry) == slot ? entry : none;
  }
};

}  // namespace headrace::generated
