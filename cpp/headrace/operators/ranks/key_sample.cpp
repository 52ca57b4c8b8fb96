#include "headrace/operators/ranks/key_sample.hpp"

#include <algorithm>
#include <utility>

#include "headrace/operators/ranks/exchange.hpp"
#include "headrace/operators/ranks/tuning.hpp"
#include "headrace/operators/sampling.hpp"

namespace headrace {

Task<Chunk> sample_all_ranks(Peers& peers, Workspace& workspace, RowStore& rows, i64 total,
                             const std::vector<SortKey>& keys, i64 places_per_rank) {
  Chunk own;
  if (!rows.empty()) {
    const i64 places = divide_up(places_per_rank * peers.count() * rows.rows(), total);
    own = co_await sample_keys(peers.context(), workspace, rows, keys, places,
                               tuning::keys_per_place);
  }
  Chunk sample = co_await peers.all_gather_rows(workspace, std::move(own));
  co_return sample;
}

// A key with one part in n of the sample is among n evenly spaced bounds.
Task<Chunk> find_heavy_keys(Peers& peers, Workspace& workspace, RowStore& rows, i64 total,
                            const std::vector<SortKey>& keys) {
  Context& context = peers.context();
  Chunk heavy;
  if (total < tuning::least_heavy_samples) co_return heavy;
  const Chunk sample =
      co_await sample_all_ranks(peers, workspace, rows, total, keys, tuning::join_places_per_rank);
  const i64 parts = tuning::heavy_key_divisor * peers.count();
  const Chunk bounds = co_await even_bounds(context, workspace, sample, keys, parts);
  const std::vector<SortKey> own_keys = keys_of_sample(keys);
  const SplitChunk split = co_await split_by_range(context, workspace, sample, own_keys, bounds);

  const i64 enough = std::max(sample.rows / parts, tuning::least_heavy_samples);
  std::vector<u32> chosen;
  for (i64 bound = 0; bound < bounds.rows; ++bound) {
    if (split.ends[(2 * bound) + 1] - split.ends[2 * bound] >= enough) chosen.push_back(bound);
  }
  if (!chosen.empty()) heavy = co_await pick_rows(context, workspace, bounds, chosen);
  co_return heavy;
}

}  // namespace headrace
