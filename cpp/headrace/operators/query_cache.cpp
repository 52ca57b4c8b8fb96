#include "headrace/operators/query_cache.hpp"

#include <algorithm>
#include <utility>

#include "headrace/flow/prefetch.hpp"
#include "headrace/io/cache/scan_cache.hpp"

namespace headrace {
namespace {

void wake_on_failure(Context& context, const std::shared_ptr<ColumnCache>& cache) {
  context.on_failure([weak = std::weak_ptr(cache)] {
    if (const auto alive = weak.lock()) alive->wake();
  });
}

}  // namespace

QueryCache::QueryCache(Context& context, std::shared_ptr<ScanCache> engine,
                       std::vector<const ParquetScanRequest*> scans)
    : context_(context), engine_(std::move(engine)), scans_(std::move(scans)) {
  if (engine_) settled_ = engine_->settled();
  if (engine_ && engine_->columns()) {
    turn_ = engine_->columns()->next_turn();
    wake_on_failure(context, engine_->columns());
  }
  if (scans_.size() < 2) return;
  const std::size_t limit = ColumnCache::limit_of(context.device(), *context.memory().budget);
  own_ = ColumnCache::make(context.device(), context.memory().budget,
                           cache_tuning::query_cache_bytes(limit));
  wake_on_failure(context, own_);
}

Task<std::shared_ptr<const parquet::Catalog>> QueryCache::find_catalog(
    const ParquetScanRequest& request) {
  return parquet::find_catalog(context_, request,
                               {engine_ ? &engine_->footers() : nullptr, settled_});
}

std::vector<bool> QueryCache::repeated_columns(const ParquetScanRequest& request) const {
  std::vector<bool> repeated(request.schema.size());
  for (const ParquetScanRequest* other : scans_) {
    if (other == &request || other->slice || other->paths != request.paths) continue;
    for (std::size_t column = 0; column < repeated.size(); ++column) {
      if (std::ranges::count(other->schema, request.schema[column]) > 0) repeated[column] = true;
    }
  }
  return repeated;
}

QueryCache::Store QueryCache::store_for(const ParquetScanRequest& request,
                                        const parquet::Catalog& catalog) const {
  // No managed memory is idle: whatever is touched pushes something else off the card.
  if (request.schema.empty() || uses_managed_memory(context_)) return {};
  const auto is_settled = [&](const parquet::GroupRows& group) {
    return catalog.versions[group.file].is_before(settled_);
  };
  if (engine_ && engine_->columns() && std::ranges::any_of(catalog.groups, is_settled)) {
    engine_->start_watching();
    auto account = std::make_shared<MemoryAccount>();
    account->resource = context_.memory().resource;
    account->budget = context_.memory().budget;
    return {engine_->columns().get(), turn_, settled_, std::vector(request.schema.size(), true),
            std::move(account)};
  }
  std::vector<bool> repeated = repeated_columns(request);
  if (std::ranges::count(repeated, true) == 0) return {};
  return {own_.get(), 0, FileTime::max(), std::move(repeated)};
}

Channel& QueryCache::make_channel(std::size_t capacity) {
  const std::lock_guard lock(mutex_);
  return channels_.emplace_back(context_, capacity, true);
}

std::size_t QueryCache::engine_bytes() const {
  return engine_ && engine_->columns() ? engine_->columns()->bytes() : 0;
}

void QueryCache::end() {
  const Runtime::Activity activity(context_.runtime());
  if (own_) own_->yield(~std::size_t{0});
}

}  // namespace headrace
