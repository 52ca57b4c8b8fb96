// The keys of a join's build side, indexed in whichever way suits them. Steps only queue work; the
// caller finishes the stream where a step says so. A complete table may be probed from any stream.
#pragma once

#include <array>
#include <optional>
#include <vector>

#include "headrace/compute/join_filter.hpp"
#include "headrace/compute/join_kernels.hpp"
#include "headrace/compute/primitives.hpp"

namespace headrace {

// What a chunk's rows found. Read `total` once the stream has finished.
struct Matches {
  i64 probe_rows = 0;
  Buffer total{};  // One u64: the rows of the result.
  Buffer begins{};
  Buffer offsets{};   // If a row may yield several.
  Buffer selected{};  // Otherwise, the rows that yield one.
};

// u32 row numbers of both sides, for some rows of the result.
struct RowPairs {
  Buffer probe;  // Empty for all the probe's rows in turn.
  Buffer build;  // May hold `no_row`. Empty if the join yields no build rows.
};

using KeyRanges = std::vector<std::optional<KeyRange>>;

class JoinTable {
 public:
  struct Use {
    ProbeYield yield = ProbeYield::nothing;
    std::array<Join::Comparison, 2> comparisons{};  // Of each probe key with the build's.
    bool nulls_equal = false;
    bool tracks_matched_rows = false;
    bool checks_uniqueness = false;
    bool keeps_order = false;  // Of the build rows that share a key.
    u64 hash_mask = ~u64{0};
    // How much larger than a hash table a faster index may be.
    std::size_t spare_bytes = JoinFilter::any_size;
  };

  // `keys` has flat columns. `ranges` are theirs, or empty if they were not measured.
  JoinTable(Chunk keys, Use use, const KeyRanges& ranges);

  [[nodiscard]] JoinIndex::Kind kind() const { return index_.kind; }
  // Besides the keys, and with what `build_rows` takes.
  [[nodiscard]] std::size_t bytes() const;
  // The most that it takes while it is built, without the spare bytes. Listing rows sorts them.
  static constexpr std::size_t peak_bytes_per_row(bool has_keys, bool lists_rows) {
    if (!has_keys) return 10;
    return lists_rows ? 46 : 26;
  }

  // Returns a u32 that, once the stream has finished, says whether keys repeat.
  [[nodiscard]] std::size_t index_reservation() const;
  Buffer index(Workspace& workspace);
  // Completes the table. Finish the stream afterwards.
  [[nodiscard]] std::size_t list_reservation(bool keys_repeat) const;
  void list_rows(Workspace& workspace, bool keys_repeat);

  [[nodiscard]] ProbeYield yield() const { return use_.yield; }
  [[nodiscard]] bool yields_build_rows() const;
  [[nodiscard]] bool yields_several() const { return yields_several_; }

  // Marks the rows that yield any, of those that the tests do not show to be unmatched. Unless they
  // may yield several, `build_rows` can have room for the build row of each.
  MarkedRows mark(Workspace& workspace, const Chunk& chunk, const std::vector<int>& keys,
                  ProbeYield yield, const KeyTests& tests, const Buffer& build_rows) const;

  [[nodiscard]] static std::size_t probe_reservation(i64 rows);
  Matches probe(Workspace& workspace, const Chunk& chunk, const std::vector<int>& keys) const {
    return probe(workspace, chunk, keys, use_.yield);
  }
  // Any table can also say which rows are matched, or are not.
  Matches probe(Workspace& workspace, const Chunk& chunk, const std::vector<int>& keys,
                ProbeYield yield) const;
  [[nodiscard]] static std::size_t pairs_reservation(i64 count);
  RowPairs pairs(Workspace& workspace, const Matches& matches, i64 first, i64 count) const;

  // After all probing: the build rows that were matched, or those that were not.
  Selection build_rows(Workspace& workspace, bool matched) const;

 private:
  JoinProbe describe(Workspace& workspace, const Chunk& chunk, const std::vector<int>& keys,
                     Buffer& many_keys) const;
  void list_in_order(Workspace& workspace);
  void list_in_any_order(Workspace& workspace);
  [[nodiscard]] std::size_t entry_bytes() const;

  Chunk keys_;
  Use use_;
  std::optional<KeyRange> range_;  // Of the first key.
  JoinIndex index_{};
  bool yields_several_ = false;

  Buffer described_keys_;
  std::optional<JoinFilter> bitmap_;
  Buffer entries_;
  Buffer leader_of_row_;
  Buffer leader_was_matched_;
  Buffer listed_rows_;
  Buffer run_of_leader_;
};

}  // namespace headrace
