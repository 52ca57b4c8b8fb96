// The kernel that adds a chunk's rows to a group-by's table:
//   a warp    tests rows until 32 have passed the filters, so that the rest runs on full warps;
//   a thread  computes one of those, and updates its group in the block's cache if it is there;
//   the warp  merges any other rows that are neighbours in one group, and updates their slots;
//   a block   flushes its cache at its end.
// A row that finds no room is marked as deferred, and runs again once the table has grown.
#pragma once

#include "headrace/compute/generated/group_cache.hpp"
#include "headrace/compute/generated/group_slots.hpp"
#include "headrace/compute/generated/updates.hpp"

namespace headrace::generated {

inline constexpr u32 accumulate_threads = 256;

struct AccumulateWork {
  GroupSlots slots;
  RunSlots runs;
  CacheShape cache;
  u8* deferred;  // A byte a row, zeroed at first.
  u32 rows;
  u32 only_deferred;
};

// What a thread, and then its block, adds to the status.
struct Tally {
  u64 greatest_key;
  u64 inverted_least_key;
  u64 borrowed_words;
  u32 groups;
  u32 groups_in_runs;
  u32 kept_rows;
  u32 deferred_rows;
};

struct AccumulateShared {
  CacheMemory cache;
  Tally tally;
  u32 passed_rows[accumulate_threads / warp_lanes][2 * warp_lanes];
};

template <class Group>
struct Accumulate {
  using Key = typename Group::Key;
  using Rows = typename Group::Rows;
  using Inputs = typename Rows::Inputs;
  using Accumulators = typename Group::Accumulators;
  using Cache = GroupCache<Key>;
  using Shared = AccumulateShared;
  static constexpr u32 threads = accumulate_threads;
  static constexpr u32 state_begin = Key::word_count;
  static constexpr u32 state_end = Group::state_end;
  static constexpr int min_blocks = tuning::resident_group_blocks(state_end);
  static constexpr bool is_wide = state_end - state_begin > tuning::most_inlined_state_words;
  static constexpr bool is_very_wide = state_end - state_begin > tuning::most_inlined_cached_words;

  struct Args : AccumulateWork {
    Inputs inputs;
  };

  // Where a row goes that the cache did not have.
  struct Target {
    u64* slot = nullptr;
    bool is_unclaimed = false;  // No other key can take the slot, but it may still be empty.
    bool is_run = false;
  };

  static HR_DEVICE void run(const Args& args, Shared& shared) {
    const Cache cache{shared.cache, args.cache};
    cache.clear(threads);
    if (thread_index() == 0) shared.tally = {};
    sync_block();

    Tally tally{};
    u32* passed = shared.passed_rows[warp_index()];
    u32 waiting = 0;
    u32 probe_limit = args.slots.probe_limit;
    // The shuffle tells the compiler that a warp's lanes loop alike.
    u32 first = (block_index() * threads) + shuffle(warp_index() * warp_lanes, 0);
    HR_NO_UNROLL
    while (first < args.rows || waiting > 0) {
      HR_NO_UNROLL
      for (; first < args.rows && waiting < warp_lanes; first += block_count() * threads) {
        const u32 row = first + lane_index();
        const bool passes = is_due(args, row);
        const u32 lanes = ballot(passes);
        if (passes) passed[waiting + count_ones(lanes & lanes_below())] = row;
        waiting += count_ones(lanes);
      }
      const u32 taken = lesser(waiting, warp_lanes);
      waiting -= taken;
      sync_warp();
      const u32 row = lane_index() < taken ? passed[waiting + lane_index()] : no_row;
      const u32 deferred = count_ones(add_row(args, cache, row, probe_limit, tally));
      if (deferred > 0) probe_limit = tuning::crowded_probe_limit;
      tally.deferred_rows += deferred;
      tally.kept_rows += taken - deferred;
    }
    report(tally, shared.tally);
    sync_block();
    flush(args, cache);
    if (thread_index() == 0) report(shared.tally, *args.slots.status);
  }

  static HR_DEVICE bool is_due(const Args& args, u32 row) {
    if (row >= args.rows) return false;
    if (args.only_deferred == 0) return Rows::passes(args.inputs, row);
    if (args.deferred[row] == 0) return false;
    args.deferred[row] = 0;
    return true;
  }

  // Returns the lanes whose rows were deferred.
  static HR_DEVICE u32 add_row(const Args& args, const Cache& cache, u32 index, u32 probe_limit,
                               Tally& tally) {
    typename Rows::Row row{};
    u64 state[state_end];
    Key key{};
    u32 hash = 0;
    typename Cache::Lookup cached;
    if (index != no_row) {
      Rows::compute(args.inputs, index, row);
      if constexpr (is_very_wide) Accumulators::start(row, index, state);
      Group::Keys::pack(row, key.words);
      hash = static_cast<u32>(key.hash(args.slots.hash_mask));
      cached = cache.find(key, hash);
    }
    const bool missed = index != no_row && cached.entry == Cache::none;
    u32 deferred = ballot(missed);
    if (deferred != 0) {
      Target target;
      if (missed) target = locate(args, key, index, probe_limit, tally);
      const bool is_deferred = missed && target.slot == nullptr;
      deferred = ballot(is_deferred);
      if (is_deferred) args.deferred[index] = 1;

      const bool offers = target.slot != nullptr && cached.vacancy != Cache::none &&
                          cache.size() < args.cache.entries;
      if (ballot(offers) != 0) {
        if (offers) cache.offer(cached.vacancy, key, hash, target.slot);
        sync_warp();
        if (offers) cached.entry = cache.entry_for(cached.vacancy, target.slot);
      }
      if constexpr (!is_very_wide) Accumulators::start(row, index, state);
      const bool wrote =
          add_to_table(args.inputs, cached.entry == Cache::none ? target.slot : nullptr, state);
      if constexpr (Group::has_integer_key) {
        if (target.is_unclaimed && (wrote || offers)) occupy(target, key, tally);
      }
    }
    if (cached.entry == Cache::none) return deferred;
    u64* copy = cache.state_of(cached.entry, thread_index() & (args.cache.copies - 1));
    if constexpr (is_very_wide) {
      merge<SharedUpdate>(args.inputs, copy, state);
    } else {
      u64 in_registers[state_end];
      Accumulators::start(row, index, in_registers);
      merge<SharedUpdate, false>(args.inputs, copy, in_registers);
    }
    return deferred;
  }

  static HR_DEVICE Target locate(const Args& args, const Key& key, u32 row, u32 probe_limit,
                                 Tally& tally) {
    const auto slot_at = [](u64* words, u32 index) {
      return index == no_slot ? nullptr : words + (u64{index} * Group::slot_words);
    };
    if constexpr (Group::has_integer_key) {
      const row::Value<u64> ordinal = Group::ordinal(key.words);
      if (ordinal.valid) {
        tally.greatest_key = greater(tally.greatest_key, ordinal.value);
        tally.inverted_least_key = greater(tally.inverted_least_key, ~ordinal.value);
      }
      const u32 run = args.runs.index_of(row);
      if (run != no_slot) return {slot_at(args.runs.words, run), true, true};
      if (args.slots.is_direct != 0) {
        return {slot_at(args.slots.words, args.slots.direct_index(ordinal)), true};
      }
    }
    const FoundSlot found = find_or_create<Group::slot_words>(args.slots, key, probe_limit);
    u64* slot = slot_at(args.slots.words, found.index);
    tally.groups += u32{found.created};
    const u64 borrowed = found.created ? long_string_words(key.words, Key::string_count) : 0;
    if (borrowed > 0) {
      const u64 position = atomic_add(&args.slots.status->borrowing_groups, u64{1});
      args.slots.borrowers[position] = found.index;
      slot[state_end] = position + 1;
      tally.borrowed_words += borrowed;
    }
    return {slot};
  }

  static HR_DEVICE void occupy(Target target, const Key& key, Tally& tally) {
    if (!target.is_run && atomic_load(target.slot) != empty_slot) return;
    if (atomic_compare_swap(target.slot, empty_slot, key.words[0]) != empty_slot) return;
    key.write_after_tag(target.slot);
    ++tally.groups;
    tally.groups_in_runs += u32{target.is_run};
  }

  // Neighbours with the same slot form a list, which pointer jumping folds into its first lane in
  // at most five steps. Returns whether this lane updated a slot.
  static HR_DEVICE bool add_to_table(const Inputs& inputs, u64* slot, u64* state) {
    const u32 active = ballot(slot != nullptr);
    if (active == 0) return false;
    const u32 earlier = active & lanes_below();
    const u64* previous = shuffle(slot, warp_lanes - 1 - leading_zeros(earlier));
    const bool follows = slot != nullptr && earlier != 0 && previous == slot;
    const u32 followers = ballot(follows);
    u32 next = trailing_zeros(active & ~lanes_below() & ~(1U << lane_index()));
    if (slot == nullptr || ((u64{followers} >> next) & 1) == 0) next = warp_lanes;
    HR_NO_UNROLL
    while (ballot(next != warp_lanes) != 0) {
      u64 other[state_end];
      if constexpr (is_wide) {
        HR_NO_UNROLL
        for (u32 i = state_begin; i < state_end; ++i) other[i] = shuffle(state[i], next);
      } else {
        HR_UNROLL
        for (u32 i = state_begin; i < state_end; ++i) other[i] = shuffle(state[i], next);
      }
      const u32 beyond = shuffle(next, next);
      if (next == warp_lanes) continue;
      merge<PlainUpdate>(inputs, state, other);
      next = beyond;
    }
    if (slot == nullptr || follows) return false;
    merge<AtomicUpdate>(inputs, slot, state);
    return true;
  }

  template <class Update, bool InLoop = is_wide>
  static HR_DEVICE void merge(const Inputs& inputs, u64* into, const u64* from) {
    if constexpr (InLoop) {
      Accumulators::template merge_in_loop<Update>(inputs, into, from);
    } else {
      Accumulators::template merge<Update>(inputs, into, from);
    }
  }

  // Halves the copies of every entry until one is left.
  static HR_DEVICE void flush(const Args& args, const Cache& cache) {
    const u32 entries = cache.size();
    HR_NO_UNROLL
    for (u32 half = args.cache.copies / 2; half > 0; half /= 2) {
      HR_NO_UNROLL
      for (u32 i = thread_index(); i < entries * half; i += threads) {
        const u32 entry = i >> trailing_zeros(half);
        const u32 copy = i & (half - 1);
        merge<PlainUpdate>(args.inputs, cache.state_of(entry, copy),
                           cache.state_of(entry, copy + half));
      }
      sync_block();
    }
    HR_NO_UNROLL
    for (u32 entry = thread_index(); entry < entries; entry += threads) {
      merge<AtomicUpdate>(args.inputs, cache.slot_of(entry), cache.state_of(entry, 0));
    }
  }

  // The lanes of a warp have all counted the same rows.
  static HR_DEVICE void report(Tally own, Tally& block) {
    if constexpr (Group::has_integer_key) {
      HR_NO_UNROLL
      for (u32 step = 1; step < warp_lanes; step *= 2) {
        const u32 lane = lane_index() ^ step;
        own.greatest_key = greater(own.greatest_key, shuffle(own.greatest_key, lane));
        own.inverted_least_key =
            greater(own.inverted_least_key, shuffle(own.inverted_least_key, lane));
      }
    }
    if (own.groups != 0) atomic_add(&block.groups, own.groups);
    if (own.groups_in_runs != 0) atomic_add(&block.groups_in_runs, own.groups_in_runs);
    if constexpr (Key::string_count > 0) own.borrowed_words = warp_sum(own.borrowed_words);
    if (lane_index() != 0) return;
    AtomicUpdate::count(&block.borrowed_words, own.borrowed_words);
    atomic_add(&block.kept_rows, own.kept_rows);
    atomic_add(&block.deferred_rows, own.deferred_rows);
    atomic_raise(&block.greatest_key, own.greatest_key);
    atomic_raise(&block.inverted_least_key, own.inverted_least_key);
  }

  static HR_DEVICE void report(const Tally& block, GroupStatus& status) {
    AtomicUpdate::count(&status.groups, block.groups);
    AtomicUpdate::count(&status.groups_in_runs, block.groups_in_runs);
    AtomicUpdate::count(&status.borrowed_words, block.borrowed_words);
    AtomicUpdate::count(&status.kept_rows, block.kept_rows);
    AtomicUpdate::count(&status.deferred_rows, block.deferred_rows);
    if constexpr (Group::has_integer_key) {
      atomic_max(&status.greatest_key, block.greatest_key);
      atomic_max(&status.inverted_least_key, block.inverted_least_key);
    }
  }
};

}  // namespace headrace::generated
