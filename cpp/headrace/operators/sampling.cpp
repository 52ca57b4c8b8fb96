#include "headrace/operators/sampling.hpp"

#include <algorithm>
#include <random>
#include <utility>

#include "headrace/compute/gather.hpp"
#include "headrace/compute/sort.hpp"
#include "headrace/operators/steps.hpp"

namespace headrace {
namespace {

// A random number in each of `count` equal parts of those below `end`.
template <class Number>
std::vector<Number> spread_over(i64 end, i64 count, std::mt19937_64& random) {
  std::vector<Number> numbers;
  for (i64 i = 0; i < count; ++i) {
    const i64 first = end * i / count;
    numbers.push_back(first + (random() % ((end * (i + 1) / count) - first)));
  }
  return numbers;
}

}  // namespace

// Each place may have to come back from disk, so it gives several rows.
Task<Chunk> sample_keys(Context& context, Workspace& workspace, RowStore& rows,
                        const std::vector<SortKey>& keys, i64 places, i64 rows_per_place) {
  const i64 most_rows = std::min(rows.rows(), rows_per_chunk(context, rows.bytes() / rows.rows()));
  places = std::min(places, most_rows);
  rows_per_place = std::min(rows_per_place, most_rows / places);
  std::vector<int> columns;
  columns.reserve(keys.size());
  for (const SortKey& key : keys) columns.push_back(key.column);

  std::mt19937_64 random(rows.rows());
  RowStore sample(context);
  for (const i64 place : spread_over<i64>(rows.rows(), places, random)) {
    const Chunk piece = co_await rows.read_around(workspace, place);
    const Chunk own = columns_of(piece, columns);
    const auto picks = spread_over<u32>(own.rows, std::min(rows_per_place, own.rows), random);
    Chunk picked = co_await pick_rows(context, workspace, own, picks);
    sample.add(std::move(picked));
  }
  Chunk all = co_await sample.take_all(workspace);
  co_return all;
}

std::vector<SortKey> keys_of_sample(std::vector<SortKey> keys) {
  int column = 0;
  for (SortKey& key : keys) key.column = column++;
  return keys;
}

Task<Chunk> even_bounds(Context& context, Workspace& workspace, const Chunk& sample,
                        const std::vector<SortKey>& keys, i64 count) {
  count = std::min(count, sample.rows);
  std::vector<u32> positions;
  for (i64 i = 1; i <= count; ++i) positions.push_back(sample.rows * i / (count + 1));
  co_await context.reserve(workspace, sort_reservation(sample.rows));
  const Chunk sorted =
      select_rows(workspace, sample, sorted_rows(workspace, sample, keys_of_sample(keys)));
  Chunk bounds = co_await pick_rows(context, workspace, sorted, positions);
  co_return bounds;
}

Task<Chunk> pick_rows(Context& context, Workspace& workspace, const Chunk& chunk,
                      const std::vector<u32>& rows) {
  co_await context.reserve(workspace, reserved_size(rows.size() * sizeof(u32)) +
                                          select_rows_reservation(chunk, std::ssize(rows)));
  Chunk picked = select_rows(workspace, chunk, workspace.upload(rows));
  picked = co_await compact(context, workspace, std::move(picked));
  co_return picked;
}

}  // namespace headrace
