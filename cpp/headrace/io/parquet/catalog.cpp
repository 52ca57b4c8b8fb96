#include "headrace/io/parquet/catalog.hpp"

#include <algorithm>
#include <array>
#include <exception>
#include <utility>

#include "headrace/io/cache/footer_cache.hpp"
#include "headrace/io/cache/keys.hpp"
#include "headrace/io/parquet/differences.hpp"
#include "headrace/io/parquet/page_codec.hpp"
#include "headrace/io/parquet/pruning.hpp"
#include "headrace/io/parquet/shape.hpp"

namespace headrace::parquet {
namespace {

struct FileSummary {
  bool was_read = false;
  std::exception_ptr error;
  i64 rows = 0;
  ComparedColumns columns;
  std::vector<GroupRows> groups;
  std::vector<bool> may_match;
};

void check_readable(const ColumnChunk& chunk) {
  constexpr std::array codec_names{"none",   "Snappy", "gzip", "LZO",
                                   "Brotli", "LZ4",    "Zstd", "LZ4_RAW"};
  const CompressionCodec codec = chunk.codec;
  if (codec != CompressionCodec::uncompressed && !find_page_codec(codec)) {
    const auto number = static_cast<std::size_t>(codec);
    unsupported("its codec is ", number < codec_names.size() ? codec_names[number] : "unknown",
                ", and Headrace decodes only Snappy, Zstd, LZ4 and gzip");
  }
  if (chunk.encodings >> static_cast<u32>(Encoding::byte_stream_split) > 1) {
    unsupported("it has an unknown encoding");
  }
}

// `stored` starts with all of the column's leaves.
ColumnChunk nested_chunk(const Shape& shape, std::span<const ColumnChunk> stored, i64 rows) {
  constexpr u64 most_bytes = u64{1} << 56;
  ColumnChunk whole;
  std::vector<ColumnChunk> leaves;
  for (const ShapeLeaf& leaf : shape.leaves) {
    const ColumnChunk& chunk = leaves.emplace_back(stored[leaf.place]);
    check_readable(chunk);
    const u64 bytes = assembled_bytes(
        leaf, chunk,
        {static_cast<u64>(rows), static_cast<u64>(chunk.values), chunk.uncompressed_bytes});
    whole.uncompressed_bytes =
        std::min(whole.uncompressed_bytes + std::min(bytes, most_bytes), most_bytes);
    whole.compressed_bytes += chunk.compressed_bytes;
    whole.dictionary_bytes += chunk.dictionary_bytes;
  }
  whole.leaves = std::make_shared<const std::vector<ColumnChunk>>(std::move(leaves));
  return whole;
}

void prepare_chunk(const Footer& footer, std::size_t column, const DataType& expected,
                   const ColumnType& type, RowGroup& group) {
  ColumnChunk& chunk = group.chunks[column];
  if (type.form == Form::nested) {
    chunk = nested_chunk(
        *type.shape, std::span(group.chunks).subspan(footer.first_leaf_chunks[column]), group.rows);
    return;
  }
  Statistics& statistics = group.statistics[column];
  // Bounds and indexes are those of the file's type.
  if (type.form != Form::plain) statistics = {.null_count = statistics.null_count};
  if (type.form == Form::absent) {
    chunk = {};
    statistics.null_count = group.rows;
  }
  check_readable(chunk);
  chunk.range = value_range(column, expected, footer, type, group);
  vet_indexes(column, footer, type, group);
  // Polars does not count its pages' encodings, but gives all of a chunk's pages the same.
  chunk.claims_only_indexes |=
      footer.created_by.starts_with("Polars") && chunk.uses(Encoding::rle_dictionary);
}

CheckedFooter read_checked_footer(const InputFile& input, const Schema& schema,
                                  std::span<const std::string> names) {
  Footer footer = read_footer(input, names);
  std::vector<ColumnType> types = resolve_types(footer, schema);
  for (RowGroup& group : footer.row_groups) {
    for (std::size_t column = 0; column < names.size(); ++column) {
      naming_column(names[column], [&] {
        prepare_chunk(footer, column, schema[column].type, types[column], group);
      });
    }
    group.chunks.resize(names.size());
  }
  return {std::move(footer), std::move(types)};
}

std::shared_ptr<const CheckedFooter> find_footer(const InputFile& input, const Schema& schema,
                                                 std::span<const std::string> names,
                                                 FooterMemory memory) {
  const bool is_remembered = memory.cache != nullptr && input.version().is_before(memory.settled);
  const std::string key = is_remembered ? key_of(input.version(), schema) : "";
  std::shared_ptr<const CheckedFooter> footer;
  if (is_remembered) footer = memory.cache->footers.find(key);
  if (footer) return footer;
  footer = std::make_shared<const CheckedFooter>(read_checked_footer(input, schema, names));
  if (is_remembered) memory.cache->footers.add(key, footer, bytes_of(*footer));
  return footer;
}

void summarise(const CheckedFooter& checked, u32 file, const ParquetScanRequest& request,
               FileSummary& summary) {
  const auto& [footer, types] = checked;
  summary.columns = ComparedColumns(footer.schema, types);
  summary.rows = footer.rows;
  i64 first_row = 0;
  for (const RowGroup& group : footer.row_groups) {
    summary.may_match.push_back(may_match(request.condition, request.schema, footer, types, group));
    summary.groups.push_back({file, group.rows, 0, group.rows, group.chunks, first_row});
    first_row += group.rows;
  }
}

class CatalogReader {
 public:
  CatalogReader(Context& context, FileSet& files, const ParquetScanRequest& request,
                FooterMemory memory)
      : context_(context),
        files_(files),
        request_(request),
        memory_(memory),
        summaries_(files.size()) {
    for (const Field& field : request.schema) names_.push_back(field.name);
  }

  // Visits files from the end that the slice counts from, until it has all the rows of the slice.
  // Footers are read ahead in growing waves, and a file's error counts only if it is visited.
  Task<> visit_files() {
    const std::size_t count = files_.size();
    std::size_t wave = request_.slice ? 1 : count;
    for (; visited_ < count && (visited_ == 0 || !has_enough_rows()); ++visited_) {
      const std::size_t file = file_at(visited_);
      if (!summaries_[file].was_read) {
        std::vector<Job> jobs;
        add_job(jobs, 0);
        for (std::size_t i = visited_; i < std::min(count, visited_ + wave); ++i) {
          add_job(jobs, file_at(i));
        }
        wave *= 8;
        co_await context_.run_jobs(std::move(jobs));
      }
      check(0);
      check(file);
      rows_ += summaries_[file].rows;
    }
  }

  Catalog take_catalog() {
    i128 begin = 0;
    i128 end = rows_;
    if (request_.slice) {
      begin = request_.slice->offset + (counts_from_end() ? rows_ : 0);
      end = begin + request_.slice->length;
    }
    Catalog catalog;
    u64 pruned = 0;
    i128 position = 0;
    const std::size_t first = counts_from_end() ? files_.size() - visited_ : 0;
    for (std::size_t file = first; file < first + visited_; ++file) {
      FileSummary& summary = summaries_[file];
      for (std::size_t i = 0; i < summary.groups.size(); ++i) {
        GroupRows& group = summary.groups[i];
        group.begin = static_cast<i64>(std::clamp<i128>(begin - position, 0, group.group_rows));
        group.end = static_cast<i64>(std::clamp<i128>(end - position, 0, group.group_rows));
        group.position = static_cast<i64>(position);
        position += group.group_rows;
        if (group.begin >= group.end) continue;
        if (summary.may_match[i]) {
          catalog.groups.push_back(std::move(group));
        } else {
          ++pruned;
        }
      }
    }
    catalog.pruned_groups = context_.settings().rank == 0 ? pruned : 0;
    context_.counters().row_groups_pruned += catalog.pruned_groups;
    catalog.versions = files_.versions();
    for (FileSummary& summary : summaries_)
      catalog.types.push_back(std::move(summary.columns.types));
    return catalog;
  }

 private:
  [[nodiscard]] bool counts_from_end() const {
    return request_.slice && request_.slice->offset < 0;
  }

  [[nodiscard]] std::size_t file_at(std::size_t turn) const {
    return counts_from_end() ? files_.size() - 1 - turn : turn;
  }

  [[nodiscard]] bool has_enough_rows() const {
    if (!request_.slice || (counts_from_end() && request_.numbers_rows)) return false;
    const i128 offset = request_.slice->offset;
    return rows_ >= (offset < 0 ? -offset : offset + request_.slice->length);
  }

  void add_job(std::vector<Job>& jobs, std::size_t file) {
    FileSummary& summary = summaries_[file];
    if (std::exchange(summary.was_read, true)) return;
    jobs.emplace_back([this, file, &summary](Staging&) {
      try {
        read_summary(file, summary);
      } catch (const Error&) {
        summary.error = std::current_exception();
      }
    });
  }

  void read_summary(std::size_t file, FileSummary& summary) {
    const auto input = files_.open(file);
    try {
      naming_file(input->path(), [&] {
        summarise(*find_footer(*input, request_.schema, names_, memory_), static_cast<u32>(file),
                  request_, summary);
      });
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::schema) throw;
      if (!is_verdict_sure(request_, file)) unsupported(error.what());
      if (read_footer(*input, {}).rows > 0) throw;
    }
  }

  // Polars passes over a file without rows, whatever its columns are.
  void check(std::size_t file) const {
    const FileSummary& summary = summaries_[file];
    if (summary.error) std::rethrow_exception(summary.error);
    if (summary.rows == 0 && is_verdict_sure(request_, file)) return;
    const bool follows_first = request_.rules.source != SchemaRules::Source::user;
    check_differences(request_, file, files_.path(file), summary.columns,
                      summaries_[follows_first ? 0 : file].columns);
  }

  Context& context_;
  FileSet& files_;
  const ParquetScanRequest& request_;
  FooterMemory memory_;
  std::vector<std::string> names_;
  std::vector<FileSummary> summaries_;
  std::size_t visited_ = 0;
  i128 rows_ = 0;  // Of the visited files.
};

// The stored bytes of its wanted rows, and one more for each, since a scan may have no columns.
i128 weight_of(const GroupRows& group) {
  // No real chunk is larger, and a damaged footer must not overflow the sums.
  constexpr u64 most_bytes = u64{1} << 40;
  i128 bytes = 0;
  for (const ColumnChunk& chunk : group.chunks)
    bytes += std::min(chunk.compressed_bytes, most_bytes);
  const i64 rows = group.end - group.begin;
  return (bytes * rows / group.group_rows) + rows;
}

// A row group goes to the rank whose equal share of the bytes holds its middle.
std::vector<GroupRows> share_of_rank(std::vector<GroupRows> groups, const QuerySettings& settings) {
  if (settings.ranks == 1) return groups;
  i128 total = 0;
  for (const GroupRows& group : groups) total += weight_of(group);
  std::vector<GroupRows> share;
  i128 position = 0;
  for (GroupRows& group : groups) {
    const i128 weight = weight_of(group);
    if ((position + weight / 2) * settings.ranks / total == settings.rank) {
      share.push_back(std::move(group));
    }
    position += weight;
  }
  return share;
}

}  // namespace

Task<Catalog> read_catalog(Context& context, FileSet& files, const ParquetScanRequest& request,
                           FooterMemory memory) {
  CatalogReader reader(context, files, request, memory);
  co_await reader.visit_files();
  Catalog catalog = reader.take_catalog();
  catalog.groups = share_of_rank(std::move(catalog.groups), context.settings());
  co_return catalog;
}

}  // namespace headrace::parquet
