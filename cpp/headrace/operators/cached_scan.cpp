#include "headrace/operators/cached_scan.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

#include "headrace/io/cache/tuning.hpp"
#include "headrace/io/parquet/narrowing.hpp"
#include "headrace/io/parquet/numbering.hpp"
#include "headrace/io/parquet/pruning.hpp"
#include "headrace/operators/cache_fill.hpp"
#include "headrace/operators/parquet_scan.hpp"

namespace headrace {
namespace {

constexpr std::size_t forwarded_chunks = 2;

std::size_t chunk_bytes_of(const Context& context) {
  const std::size_t usual = context.settings().chunk_bytes;
  // A kernel cannot be interrupted, and the host device takes long over a large chunk.
  if (context.device().is_host()) return usual;
  const std::size_t most = context.memory().budget->limit() / cache_tuning::chunk_limit_divisor;
  return std::max(usual, std::min(usual * cache_tuning::chunk_factor, most));
}

// What the rows would take if they were made flat, which operators may do.
std::size_t flat_size(const Chunk& chunk) {
  std::size_t row_bytes = 0;
  std::size_t text = 0;
  for (const Column& column : chunk.columns) {
    row_bytes += width_of(column.type) + (column.is_nullable() ? 1 : 0);
    for (const Buffer& heap : column.heaps) text += heap.size();
  }
  return (chunk.rows * std::max(row_bytes, sizeof(u64))) + text;
}

class Sender {
 public:
  Sender(CachedScan& scan, const ScanFilters& filters)
      : scan_(scan), context_(scan.context), cache_(*scan.store.cache), filters_(filters) {}

  Task<> run() {
    for (std::size_t group = 0; group < scan_.rows.catalog.groups.size();) {
      const ColumnCache::Run run = co_await cache_.find(context_, scan_.rows, group);
      if (scan_.output.abandoned()) break;
      group = run.span.end;
      if (run.places.empty()) {
        co_await send_from_files(run.span, 0);
      } else {
        co_await send_from_cache(run);
        drop_unwanted(run);
      }
    }
  }

 private:
  // Leaves out the first `skipped` rows.
  Task<> send_from_files(GroupSpan span, i64 skipped) {
    std::vector<std::size_t> columns(scan_.request.schema.size());
    std::iota(columns.begin(), columns.end(), 0);
    parquet::Catalog catalog = part_of_catalog({span}, columns);
    for (parquet::GroupRows& group : catalog.groups) {
      const i64 rows = std::min(skipped, group.end - group.begin);
      group.begin += rows;
      skipped -= rows;
    }
    std::erase_if(catalog.groups, [](const auto& group) { return group.begin == group.end; });
    Channel& chunks = scan_.query.make_channel(forwarded_chunks);
    std::vector<Task<>> halves;
    halves.push_back(
        scan_parquet(context_, scan_.request, filters_, scan_.quota, chunks, std::move(catalog)));
    halves.push_back(forward(chunks));
    co_await context_.run_all(std::move(halves));
  }

  Task<> forward(Channel& chunks) {
    for (;;) {
      std::optional<Message> message = co_await chunks.receive();
      if (!message) break;
      const bool is_wanted = co_await scan_.output.send(sent_++, std::move(message->chunk));
      if (!is_wanted) chunks.abandon();
    }
  }

  // Only row groups at the ends of a run are pruned by join filters, so that it stays one chunk.
  GroupSpan unpruned(GroupSpan span) {
    const std::vector<ScanFilters::Entry> filters = filters_.arrived();
    const auto may_pass = [&](std::size_t group) {
      return std::ranges::all_of(filters, [&](const ScanFilters::Entry& entry) {
        return parquet::may_pass(*entry.filter,
                                 span.catalog->groups[group].chunks.at(entry.column));
      });
    };
    const std::size_t groups = span.end - span.first;
    while (span.first < span.end && !may_pass(span.first)) ++span.first;
    while (span.first < span.end && !may_pass(span.end - 1)) --span.end;
    context_.counters().row_groups_pruned += groups - (span.end - span.first);
    return span;
  }

  // These columns are the scan's own, and not the files', so the cache does not hold them.
  Task<std::vector<Column>> number_rows(GroupSpan span, i64 first, i64 rows) {
    std::vector<Column> columns;
    if (parquet::numbering_width(scan_.request) == 0) co_return columns;
    std::vector<parquet::RowRun> runs;
    i64 start = -first;
    for (const parquet::GroupRows& group : span.groups()) {
      const i64 end = start + (group.end - group.begin);
      const i64 skipped = std::max<i64>(-start, 0);
      if (end > 0 && start < rows) {
        runs.push_back({static_cast<u32>(start + skipped), group.file,
                        static_cast<u64>(group.position + group.begin + skipped)});
      }
      start = end;
    }
    Workspace workspace = context_.workspace();
    co_await context_.reserve(workspace,
                              parquet::numbering_reservation(scan_.request, runs.size(), rows));
    columns = parquet::number_rows(workspace, scan_.request, runs, rows, {}, rows);
    co_await context_.finish(workspace);
    co_return columns;
  }

  // No block is held between chunks, so that evicting one frees it.
  Task<> send_from_cache(const ColumnCache::Run& run) {
    const GroupSpan span = unpruned(run.span);
    const i64 start = GroupSpan{span.catalog, run.span.first, span.first}.rows();
    const i64 rows = span.rows();
    if (rows == 0) co_return;
    const std::size_t bytes = flat_size(cache_.slice(run, start, rows).value_or(Chunk{})) +
                              (rows * parquet::numbering_width(scan_.request));
    const auto chunks = static_cast<i64>(divide_up(bytes + 1, chunk_bytes_of(context_)));
    const i64 step = divide_up(rows, chunks);
    for (i64 row = 0; row < rows && !scan_.output.abandoned(); row += step) {
      const i64 length = std::min(step, rows - row);
      std::vector<Column> numbers = co_await number_rows(span, row, length);
      std::optional<Chunk> chunk = cache_.slice(run, start + row, length);
      if (!chunk) {
        co_await send_from_files(span, row);
        break;
      }
      count_served(run, *chunk);
      for (Column& column : numbers) chunk->columns.push_back(std::move(column));
      co_await scan_.output.send(sent_++, std::move(*chunk));
    }
  }

  void count_served(const ColumnCache::Run& run, const Chunk& chunk) {
    for (std::size_t column = 0; column < chunk.columns.size(); ++column) {
      const auto has_read_it = [&](const ColumnCache::Claim& claim) {
        return std::ranges::count(claim.blocks, run.places[column].block) > 0;
      };
      if (std::ranges::any_of(scan_.claims, has_read_it)) continue;
      scan_.query.bytes_served += chunk.columns[column].device_bytes();
    }
  }

  // Blocks that no other scan wants go once this one has passed them.
  void drop_unwanted(const ColumnCache::Run& run) {
    for (; passed_claims_ < scan_.claims.size(); ++passed_claims_) {
      const ColumnCache::Claim& claim = scan_.claims[passed_claims_];
      if (claim.span.end > run.span.end) break;
      for (std::size_t i = 0; i < claim.columns.size(); ++i) {
        if (!scan_.store.is_kept[claim.columns[i]]) cache_.drop(claim.blocks[i]);
      }
    }
  }

  CachedScan& scan_;
  Context& context_;
  ColumnCache& cache_;
  const ScanFilters& filters_;
  u64 sent_ = 0;
  std::size_t passed_claims_ = 0;
};

// Each pruned stretch of a cached block ends a chunk, which may cost more than its rows would. Then
// the scan does without pruning, as the plan filters the rows anyway.
Task<std::shared_ptr<const parquet::Catalog>> cheaper_catalog(
    Context& context, const ParquetScanRequest& request, QueryCache& cache,
    const QueryCache::Store& store, std::shared_ptr<const parquet::Catalog> pruned) {
  const GroupSpan kept{pruned.get(), 0, pruned->groups.size()};
  const auto gaps = static_cast<i64>(kept.gaps());
  // Ranks share out the rows that are left after pruning.
  if (gaps <= cache_tuning::most_kept_gaps || !request.condition_hides_no_error ||
      context.settings().ranks > 1) {
    co_return pruned;
  }
  ParquetScanRequest unpruned = request;
  unpruned.condition = {};
  const std::shared_ptr<const parquet::Catalog> whole = co_await cache.find_catalog(unpruned);
  const i64 more_rows = GroupSpan{whole.get(), 0, whole->groups.size()}.rows() - kept.rows();
  if (more_rows > gaps * cache_tuning::rows_worth_a_chunk ||
      !store.cache->touch({*whole, request.schema, store.turn, store.settled})) {
    co_return pruned;
  }
  context.counters().row_groups_pruned -= pruned->pruned_groups;
  co_return whole;
}

struct Withdraw {
  void operator()(CachedScan* scan) const { scan->store.cache->withdraw(scan->claims); }
};

}  // namespace

Task<> scan_through_cache(Context& context, const ParquetScanRequest& request,
                          const ScanFilters& filters, ScanQuota& quota, QueryCache& cache,
                          Channel& output) {
  std::shared_ptr<const parquet::Catalog> catalog = co_await cache.find_catalog(request);
  const QueryCache::Store store = cache.store_for(request, *catalog);
  if (store.cache == nullptr) {
    Task<> reading = scan_parquet(context, request, filters, quota, output, *catalog);
    co_await reading;
    co_return;
  }
  catalog = co_await cheaper_catalog(context, request, cache, store, catalog);
  CachedScan scan{context, request, quota,
                  cache,   store,   {*catalog, request.schema, store.turn, store.settled},
                  output};
  if (!store.cache->touch(scan.rows)) {
    bool is_lookup = false;
    if (!store.ends_with_query())
      is_lookup = co_await parquet::narrows_to_little(context, request, *catalog);
    if (is_lookup) {
      Task<> reading = scan_parquet(context, request, filters, quota, output, *catalog);
      co_await reading;
      co_return;
    }
    scan.claims = store.cache->claim(scan.rows, store.ends_with_query());
  }
  // If the query fails, other queries must not go on waiting for its claims.
  const std::unique_ptr<CachedScan, Withdraw> claimant(&scan);
  Sender sender(scan, filters);
  if (scan.claims.empty()) {
    co_await sender.run();
  } else {
    std::vector<Task<>> halves;
    halves.push_back(fill_claims(scan));
    halves.push_back(sender.run());
    co_await context.run_all(std::move(halves));
  }
  output.close();
}

}  // namespace headrace
