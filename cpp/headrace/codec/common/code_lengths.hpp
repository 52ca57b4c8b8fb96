// Turns a histogram into the lengths of the best prefix code within a limit on length.
//
// A warp runs package-merge. Each level merges the sorted symbols with the pairs of the level
// below, and a lane makes an equal share of that merge. A symbol's length is the number of levels
// in which it lies among the items that the top level's 2n - 2 lightest are made of.
#pragma once

#include "headrace/device/simt.hpp"

namespace headrace::codec {

// Lives in shared memory, and needs no initial value.
class CodeLengthBuilder {
 public:
  static constexpr u32 max_symbols = 320;
  static constexpr u32 max_limit = 15;

  // A whole warp calls this, once it can see `counts`, whose sum is below 2^23. `symbols` is from 2
  // to 2^limit. An unused symbol gets length 0, except that the code is always complete: with fewer
  // than two in use, the first unused ones make up the number. Returns the greatest length, and on
  // return the warp can see `lengths` and use the builder again.
  HR_DEVICE u32 build(const u32* counts, u32 symbols, u32 limit, u8* lengths) {
    const u32 used = sort(counts, symbols);
    if (used < 2) return make_up_two(counts, symbols, used, lengths);
    const u32 levels = lesser(limit, used - 1);
    const u32 share = 2 * divide_up(used, warp_lanes);
    u32 packages = 0;
    for (u32 level = 0; level < levels; ++level) {
      merge(level, used, packages, share);
      packages = (used + packages) / 2;
      sync_warp();
    }

    u32 own_lengths[per_lane] = {};
    u32 longest = 0;
    for (u32 level = levels, taken = 2 * used - 2; level-- > 0 && taken > 0; ++longest) {
      const u32 entry = shares_[level][taken / share];
      const u32 leaves = (entry >> max_share) + count_ones(entry & ((1U << (taken % share)) - 1));
      HR_UNROLL
      for (u32 i = 0; i < per_lane; ++i)
        own_lengths[i] += u32{i * warp_lanes + lane_index() < leaves};
      taken = 2 * (taken - leaves);
    }
    HR_UNROLL
    for (u32 i = 0; i < per_lane; ++i) {
      const u32 at = i * warp_lanes + lane_index();
      if (at < symbols && counts[at] == 0) lengths[at] = 0;
      if (at < used) lengths[sorted_symbols_[at]] = static_cast<u8>(own_lengths[i]);
    }
    sync_warp();
    return longest;
  }

 private:
  static constexpr u32 per_lane = max_symbols / warp_lanes;
  static constexpr u32 max_share = 2 * per_lane;
  static constexpr u32 symbol_bits = 9;
  static constexpr u32 exhausted = 0xffffffffU;

  // Orders the symbols in use by count, and returns how many there are.
  HR_DEVICE u32 sort(const u32* counts, u32 symbols) {
    u32 keys[per_lane];
    u32 ranks[per_lane] = {};
    HR_UNROLL
    for (u32 i = 0; i < per_lane; ++i) {
      const u32 symbol = i * warp_lanes + lane_index();
      keys[i] = symbol < symbols ? counts[symbol] << symbol_bits | symbol : 0;
    }
    u32 used = 0;
    for (u32 symbol = 0; symbol < symbols; ++symbol) {
      if (counts[symbol] == 0) continue;
      const u32 key = counts[symbol] << symbol_bits | symbol;
      used += 1;
      HR_UNROLL
      for (u32 i = 0; i < per_lane; ++i) ranks[i] += u32{key < keys[i]};
    }
    HR_UNROLL
    for (u32 i = 0; i < per_lane; ++i) {
      if (keys[i] >> symbol_bits == 0) continue;
      leaves_[ranks[i]] = keys[i] >> symbol_bits;
      sorted_symbols_[ranks[i]] = static_cast<u16>(i * warp_lanes + lane_index());
    }
    sync_warp();
    return used;
  }

  static HR_DEVICE u32 make_up_two(const u32* counts, u32 symbols, u32 used, u8* lengths) {
    const u32 padded = used == 0 || counts[0] != 0 ? 2 : 1;
    for (u32 symbol = lane_index(); symbol < symbols; symbol += warp_lanes) {
      lengths[symbol] = symbol < padded || counts[symbol] != 0 ? 1 : 0;
    }
    sync_warp();
    return 1;
  }

  HR_DEVICE void merge(u32 level, u32 leaves, u32 packages, u32 share) {
    const u32* below = packages_[level % 2];
    const u32 first = lesser(lane_index() * share, leaves + packages);
    const u32 count = lesser(share, leaves + packages - first);
    u32 leaf = first - lesser(first, packages);
    for (u32 high = lesser(first, leaves); leaf < high;) {
      const u32 middle = (leaf + high) / 2;
      if (leaves_[middle] <= below[first - middle - 1]) {
        leaf = middle + 1;
      } else {
        high = middle;
      }
    }
    u32 entry = leaf << max_share;
    u32 previous = 0;
    for (u32 i = 0; i < count; ++i) {
      const u32 package = first + i - leaf;
      const u32 leaf_weight = leaf < leaves ? leaves_[leaf] : exhausted;
      const u32 package_weight = package < packages ? below[package] : exhausted;
      const u32 is_leaf = u32{leaf_weight <= package_weight};
      const u32 weight = lesser(leaf_weight, package_weight);
      if (i % 2 == 1) packages_[1 - level % 2][(first + i) / 2] = previous + weight;
      previous = weight;
      entry |= is_leaf << i;
      leaf += is_leaf;
    }
    shares_[level][lane_index()] = entry;
  }

  u32 leaves_[max_symbols];
  u32 packages_[2][max_symbols];
  // For a lane's share of a level: the leaves before it, above a bit for each item that is a leaf.
  u32 shares_[max_limit][warp_lanes];
  u16 sorted_symbols_[max_symbols];
};

}  // namespace headrace::codec
