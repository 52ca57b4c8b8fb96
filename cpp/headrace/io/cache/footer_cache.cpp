#include "headrace/io/cache/footer_cache.hpp"

#include <algorithm>
#include <utility>

#include "headrace/io/cache/keys.hpp"

namespace headrace::parquet {
namespace {

std::size_t bytes_of(const Catalog& catalog, std::size_t columns) {
  return (catalog.groups.size() * (sizeof(GroupRows) + (columns * sizeof(ColumnChunk)))) +
         (catalog.types.size() * (sizeof(FileVersion) + (columns * sizeof(ColumnType))));
}

Task<std::vector<FileVersion>> versions_of(Context& context,
                                           const std::vector<std::string>& paths) {
  std::vector<FileVersion> versions(paths.size());
  std::vector<Job> jobs;
  for (std::size_t first = 0; first < paths.size(); first += cache_tuning::versions_per_job) {
    jobs.emplace_back([&paths, &versions, first](Staging&) {
      const std::size_t end = std::min(paths.size(), first + cache_tuning::versions_per_job);
      for (std::size_t file = first; file < end; ++file) versions[file] = version_of(paths[file]);
    });
  }
  co_await context.run_jobs(std::move(jobs));
  co_return versions;
}

}  // namespace

std::size_t bytes_of(const CheckedFooter& checked) {
  const Footer& footer = checked.footer;
  const std::size_t columns = footer.orders.size();
  const std::size_t group =
      sizeof(RowGroup) + (columns * (sizeof(ColumnChunk) + sizeof(Statistics)));
  return sizeof(CheckedFooter) + footer.bytes.capacity() + (footer.row_groups.size() * group) +
         ((footer.schema.columns.size() + footer.schema.descendants.size()) *
          sizeof(SchemaColumn)) +
         (columns * sizeof(ColumnType));
}

Task<std::shared_ptr<const Catalog>> find_catalog(Context& context,
                                                  const ParquetScanRequest& request,
                                                  FooterMemory memory) {
  const QuerySettings& settings = context.settings();
  const auto key_with = [&](const std::vector<FileVersion>& versions) {
    const auto& [source, are_known, allowed, columns] = request.rules;
    return key_of(versions, request.schema, request.condition, settings.rank, settings.ranks,
                  source, are_known, allowed, columns);
  };
  // A slice looks only at the files that it reaches, and a remote file's version comes with its
  // footer.
  const bool is_remembered = memory.cache != nullptr && !request.slice && !request.remote;
  std::shared_ptr<const Catalog> catalog;
  if (is_remembered) {
    const std::vector<FileVersion> versions = co_await versions_of(context, request.paths);
    catalog = memory.cache->catalogs.find(key_with(versions));
  }
  if (catalog) {
    context.counters().row_groups_pruned += catalog->pruned_groups;
    co_return catalog;
  }
  FileSet files(request.paths, request.remote);
  Catalog read = co_await read_catalog(context, files, request, memory);
  catalog = std::make_shared<const Catalog>(std::move(read));
  const auto is_settled = [&](const FileVersion& file) { return file.is_before(memory.settled); };
  if (is_remembered && std::ranges::all_of(catalog->versions, is_settled)) {
    memory.cache->catalogs.add(key_with(catalog->versions), catalog,
                               bytes_of(*catalog, request.schema.size()));
  }
  co_return catalog;
}

}  // namespace headrace::parquet
