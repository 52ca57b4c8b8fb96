#include "headrace/io/parquet/narrowing.hpp"

#include <algorithm>
#include <array>
#include <functional>
#include <map>
#include <utility>

#include "headrace/io/parquet/bloom_filter.hpp"
#include "headrace/io/parquet/dictionary_probe.hpp"
#include "headrace/io/parquet/page_index.hpp"
#include "headrace/io/parquet/tuning.hpp"

namespace headrace::parquet {
namespace {

using Groups = std::span<const GroupRows* const>;
using Kept = std::vector<RowRange>;

struct Method {
  std::function<bool(const GroupRows&)> applies;
  std::function<Task<std::vector<Kept>>(Groups)> narrow;
};

struct Savings {
  u64 groups = 0;
  u64 rows = 0;
};

Kept all_if(bool may_match, const GroupRows& group) {
  return may_match ? Kept{{group.begin, group.end}} : Kept{};
}

i64 rows_lost(const GroupRows& group, const Kept& kept) {
  i64 rows = group.end - group.begin;
  for (const RowRange& range : kept) rows -= range.end - range.begin;
  return rows;
}

// Every part reads the dictionaries again, and the pages at its ends whole.
Kept without_small_gaps(const GroupRows& group, const Kept& ranges) {
  i128 dictionary_bytes = 0;
  i128 data_bytes = 1;
  for (const ColumnChunk& chunk : group.chunks) {
    dictionary_bytes += chunk.dictionary_bytes;
    data_bytes += chunk.compressed_bytes - chunk.dictionary_bytes;
  }
  const i128 least_gap = std::max<i128>(group.group_rows / tuning::least_gap_divisor,
                                        group.group_rows * dictionary_bytes / data_bytes);
  Kept kept;
  for (const RowRange& range : ranges) {
    if (kept.empty() || range.begin - kept.back().end >= least_gap) kept.push_back(range);
    kept.back().end = range.end;
  }
  return kept;
}

u64 bytes_of(const Catalog& catalog) {
  u64 bytes = 0;
  for (const GroupRows& group : catalog.groups) {
    for (const ColumnChunk& chunk : group.chunks) bytes += chunk.compressed_bytes;
  }
  return bytes;
}

u64 rows_of(const Catalog& catalog) {
  u64 rows = 0;
  for (const GroupRows& group : catalog.groups) rows += static_cast<u64>(group.end - group.begin);
  return rows;
}

class Narrower {
 public:
  Narrower(Context& context, FileSet& files, const ParquetScanRequest& request, Catalog& catalog,
           QueryCounters& counters)
      : context_(context),
        files_(files),
        request_(request),
        catalog_(catalog),
        counters_(counters) {}

  Task<> run(u64 scan_bytes) {
    co_await by_bloom_filters();
    // Probing waits for the device, in which time a small scan would have crossed the link.
    if (scan_bytes >= context_.settings().chunk_bytes) {
      const std::vector<ColumnDemand> demands = column_demands(request_.condition);
      for (const ColumnDemand& demand : demands) co_await by_dictionaries(demand);
    }
    co_await by_page_indexes();
  }

 private:
  Task<> by_bloom_filters() {
    const auto narrow = [this](const GroupRows& group) {
      return all_if(passes_bloom_filters(request_.condition, *files_.open(group.file),
                                         catalog_.types[group.file], group.chunks),
                    group);
    };
    const Method method{[this](const GroupRows& group) {
                          return has_bloom_filter_for(request_.condition, group.chunks);
                        },
                        [&](Groups groups) { return on_workers(groups, narrow); }};
    const Savings saved = co_await apply(method);
    counters_.row_groups_pruned_by_bloom_filters += saved.groups;
  }

  Task<> by_dictionaries(const ColumnDemand& demand) {
    const auto applies = [&](const GroupRows& group) {
      const ColumnChunk& chunk = group.chunks[demand.column];
      return request_.schema[demand.column].type.id != TypeId::null &&
             catalog_.types[group.file][demand.column].form == Form::plain &&
             chunk.indexes.bloom_filter == 0 &&
             (chunk.uses(Encoding::rle_dictionary) || chunk.uses(Encoding::plain_dictionary));
    };
    const Method method{applies, [&](Groups groups) { return probe(demand, groups); }};
    const Savings saved = co_await apply(method);
    counters_.row_groups_pruned_by_dictionaries += saved.groups;
  }

  Task<> by_page_indexes() {
    const auto narrow = [this](const GroupRows& group) {
      return without_small_gaps(group,
                                rows_of_matching_pages(request_.condition, files_, request_.schema,
                                                       catalog_.types[group.file], group));
    };
    const Method method{[this](const GroupRows& group) {
                          return has_page_index_for(request_.condition, group.chunks);
                        },
                        [&](Groups groups) { return on_workers(groups, narrow); }};
    const Savings saved = co_await apply(method);
    counters_.rows_skipped_by_page_indexes += saved.rows;
  }

  Task<std::vector<Kept>> on_workers(Groups groups, std::function<Kept(const GroupRows&)> narrow) {
    std::vector<Kept> kept(groups.size());
    std::vector<Job> jobs;
    for (std::size_t i = 0; i < groups.size(); ++i) {
      jobs.emplace_back([&, i](Staging&) { kept[i] = narrow(*groups[i]); });
    }
    co_await context_.run_jobs(std::move(jobs));
    co_return kept;
  }

  Task<std::vector<Kept>> probe(const ColumnDemand& demand, Groups groups) {
    const ScanInputs inputs{files_, request_.schema, catalog_};
    const std::vector<bool> may_match =
        co_await probe_dictionaries(context_, inputs, demand, groups);
    std::vector<Kept> kept;
    for (std::size_t i = 0; i < groups.size(); ++i)
      kept.push_back(all_if(may_match[i], *groups[i]));
    co_return kept;
  }

  // The sample, which is evenly spread, and then the others.
  [[nodiscard]] std::array<std::vector<const GroupRows*>, 2> waves_for(const Method& method) const {
    std::vector<const GroupRows*> all;
    for (const GroupRows& group : catalog_.groups) {
      if (method.applies(group)) all.push_back(&group);
    }
    const u64 stride = divide_up<u64>(all.size(), tuning::sampled_groups);
    std::array<std::vector<const GroupRows*>, 2> waves;
    for (std::size_t i = 0; i < all.size(); ++i) waves[i % stride == 0 ? 0 : 1].push_back(all[i]);
    return waves;
  }

  Task<Savings> apply(const Method& method) {
    std::map<const GroupRows*, Kept> narrowed;
    const auto waves = waves_for(method);
    for (const std::vector<const GroupRows*>& wave : waves) {
      if (wave.empty()) break;
      std::vector<Kept> kept = co_await method.narrow(wave);
      u64 rows = 0;
      u64 lost = 0;
      for (std::size_t i = 0; i < wave.size(); ++i) {
        const auto group_lost = static_cast<u64>(rows_lost(*wave[i], kept[i]));
        rows += static_cast<u64>(wave[i]->end - wave[i]->begin);
        lost += group_lost;
        if (group_lost > 0) narrowed.emplace(wave[i], std::move(kept[i]));
      }
      if (lost * tuning::worthwhile_narrowing < rows) break;
    }
    co_return narrowed.empty() ? Savings{} : replace_groups(narrowed);
  }

  Savings replace_groups(const std::map<const GroupRows*, Kept>& narrowed) {
    Savings saved;
    std::vector<GroupRows> groups;
    for (GroupRows& group : catalog_.groups) {
      const auto found = narrowed.find(&group);
      if (found == narrowed.end()) {
        groups.push_back(std::move(group));
        continue;
      }
      saved.groups += found->second.empty() ? 1 : 0;
      saved.rows += static_cast<u64>(rows_lost(group, found->second));
      for (const RowRange& range : found->second) {
        group.begin = range.begin;
        group.end = range.end;
        groups.push_back(group);
        group.is_first_part = false;
      }
    }
    catalog_.groups = std::move(groups);
    counters_.row_groups_pruned += saved.groups;
    return saved;
  }

  Context& context_;
  FileSet& files_;
  const ParquetScanRequest& request_;
  Catalog& catalog_;
  QueryCounters& counters_;
};

}  // namespace

Task<> narrow_catalog(Context& context, FileSet& files, const ParquetScanRequest& request,
                      Catalog& catalog) {
  if (!request.condition_hides_no_error) co_return;
  Narrower narrower(context, files, request, catalog, context.counters());
  co_await narrower.run(bytes_of(catalog));
}

Task<bool> narrows_to_little(Context& context, const ParquetScanRequest& request,
                             const Catalog& catalog) {
  if (!request.condition_hides_no_error) co_return false;
  Catalog sample{catalog.types, {}};
  const u64 stride = divide_up<u64>(catalog.groups.size(), tuning::sampled_groups);
  for (std::size_t i = 0; i < catalog.groups.size(); i += stride)
    sample.groups.push_back(catalog.groups[i]);
  const u64 rows = rows_of(sample);
  FileSet files(request.paths, request.remote);
  files.expect_versions(catalog.versions);
  QueryCounters uncounted;
  Narrower narrower(context, files, request, sample, uncounted);
  co_await narrower.run(bytes_of(catalog));
  co_return rows > 0 && rows_of(sample) * tuning::lookup_divisor <= rows;
}

}  // namespace headrace::parquet
