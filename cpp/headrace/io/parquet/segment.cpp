#include "headrace/io/parquet/segment.hpp"

#include <algorithm>
#include <array>
#include <iterator>
#include <optional>
#include <utility>

#include "headrace/codec/codec.hpp"
#include "headrace/column/column.hpp"
#include "headrace/io/parquet/page_codec.hpp"
#include "headrace/io/parquet/page_header.hpp"
#include "headrace/io/parquet/tuning.hpp"

namespace headrace::parquet {
namespace {

// The decompressor's scratch for a KiB of output, in a batch of usual pages.
u64 scratch_per_kib(codec::Format format) {
  constexpr u32 page_bytes = 1U << 20;
  codec::BatchShape shape;
  for (int page = 0; page < 64; ++page) shape.add(page_bytes / 2, page_bytes);
  return divide_up<u64>(codec::codec_of(format).decompress_scratch_bytes(shape),
                        shape.output_bytes >> 10);
}

u64 scratch_estimate(CompressionCodec codec, u64 page_bytes) {
  static const auto per_kib = [] {
    std::array<u64, page_codecs.size()> all{};
    for (std::size_t i = 0; i < all.size(); ++i) all[i] = scratch_per_kib(page_codecs[i].format);
    return all;
  }();
  const std::optional<std::size_t> index = find_page_codec(codec);
  return index ? (page_bytes >> 10) * per_kib[*index] : 0;
}

// The pages of a column chunk, as far as they are wanted.
struct PageIndex {
  // Where a data page starts, or where the last one ends.
  struct Edge {
    i64 row;
    u64 offset;
    u64 uncompressed_bytes;  // Of the data pages before it.
  };
  std::optional<PageHeader> dictionary;
  std::vector<Edge> edges;
};

PageIndex index_pages(const Context& context, FileSet& files, const GroupRows& group,
                      const ColumnChunk& chunk) {
  PageIndex index{std::nullopt, {{0, 0, 0}}};
  PageWalker walker(files, {group.file, chunk.offset, chunk.compressed_bytes}, {});
  while (index.edges.back().row < group.end) {
    context.throw_if_failed();
    const std::optional<PageHeader> page = walker.next();
    if (!page) damaged("its pages have fewer rows than their row group");
    PageIndex::Edge& last = index.edges.back();
    if (page->is_data()) {
      index.edges.push_back({last.row + page->values, page->end_offset(),
                             last.uncompressed_bytes + page->uncompressed_bytes});
    } else {
      if (last.offset != 0) damaged("a dictionary page is not the first of its chunk");
      index.dictionary = page;
      last.offset = page->end_offset();
    }
  }
  if (index.edges.back().row > group.group_rows) {
    damaged("its pages have more rows than their row group");
  }
  return index;
}

// A batch may join any row groups, so a column is sure to stay as codes only if all of them would.
std::vector<bool> columns_of_codes(const Schema& schema, const Catalog& catalog) {
  std::vector<bool> has_codes(schema.size());
  for (std::size_t column = 0; column < schema.size(); ++column) {
    has_codes[column] = holds_views(schema[column].type) &&
                        std::ranges::all_of(catalog.groups, [&](const GroupRows& group) {
                          return group.chunks[column].claims_only_indexes;
                        });
  }
  return has_codes;
}

class GroupCutter {
 public:
  GroupCutter(const Schema& schema, const Catalog& catalog, const GroupRows& group,
              const std::vector<bool>& has_codes, const BatchLimits& limits)
      : schema_(schema),
        types_(catalog.types[group.file]),
        group_(group),
        has_codes_(has_codes),
        limits_(limits) {}

  // Makes one segment of the group, if the footer is all that this takes.
  bool try_whole() {
    const i64 rows = group_.end - group_.begin;
    if (!schema_.empty() && (rows != group_.group_rows || rows > max_chunk_rows)) return false;
    Segment segment{group_.file, rows, group_.is_first_part,
                    std::vector<ColumnPart>(schema_.size())};
    for (std::size_t column = 0; column < schema_.size(); ++column) {
      const ColumnChunk& chunk = group_.chunks[column];
      if (!has_pages(column)) {
        charge(segment, column, 0, 0);
        continue;
      }
      segment.parts[column] = {
          {}, {group_.file, chunk.offset, chunk.compressed_bytes}, rows, 0, chunk};
      const bool has_dictionary =
          chunk.uses(Encoding::rle_dictionary) || chunk.uses(Encoding::plain_dictionary);
      const u64 most_entries =
          chunk.uncompressed_bytes / std::max(types_[column].format.stored_width, 4U);
      charge(segment, column, chunk.uncompressed_bytes,
             has_dictionary ? std::min(most_entries, static_cast<u64>(rows)) : 0);
    }
    if (segment.weight > limits_.batch_weight) return false;
    segments_.push_back(std::move(segment));
    return true;
  }

  void cut_by_pages(const Context& context, FileSet& files) {
    std::vector<PageIndex> indexes(schema_.size());
    for (std::size_t column = 0; column < schema_.size(); ++column) {
      if (!has_pages(column)) continue;
      indexes[column] = naming_column(schema_[column].name, [&] {
        return index_pages(context, files, group_, group_.chunks[column]);
      });
    }
    for (i64 begin = group_.begin; begin < group_.end; begin += segments_.back().rows) {
      context.throw_if_failed();
      const u64 limit = std::max(limits_.batch_weight, 2 * segment_of(indexes, begin, 1).weight);
      i64 fits = 1;
      for (i64 most = std::min(group_.end - begin, max_chunk_rows); fits < most;) {
        const i64 rows = fits + (most - fits + 1) / 2;
        if (segment_of(indexes, begin, rows).weight <= limit) {
          fits = rows;
        } else {
          most = rows - 1;
        }
      }
      segments_.push_back(segment_of(indexes, begin, fits));
    }
  }

  std::vector<Segment>& segments() { return segments_; }

 private:
  [[nodiscard]] bool has_pages(std::size_t column) const {
    return schema_[column].type.id != TypeId::null;
  }

  [[nodiscard]] Segment segment_of(const std::vector<PageIndex>& indexes, i64 begin,
                                   i64 rows) const {
    Segment segment{group_.file, rows, group_.is_first_part && begin == group_.begin,
                    std::vector<ColumnPart>(schema_.size())};
    for (std::size_t column = 0; column < schema_.size(); ++column) {
      if (!has_pages(column)) {
        charge(segment, column, 0, 0);
        continue;
      }
      const auto& [dictionary, edges] = indexes[column];
      const auto& first = *(std::ranges::upper_bound(edges, begin, {}, &PageIndex::Edge::row) - 1);
      const auto& last = *std::ranges::lower_bound(edges, begin + rows, {}, &PageIndex::Edge::row);
      const ColumnChunk& chunk = group_.chunks[column];
      segment.parts[column] = {
          {group_.file, chunk.offset, edges.front().offset},
          {group_.file, chunk.offset + first.offset, last.offset - first.offset},
          last.row - first.row,
          begin - first.row,
          chunk};
      const u64 page_bytes = last.uncompressed_bytes - first.uncompressed_bytes;
      charge(segment, column, page_bytes + (dictionary ? dictionary->uncompressed_bytes : 0),
             dictionary ? dictionary->values : 0);
    }
    return segment;
  }

  // Adds what a column takes in its lane, and its share of what outlives the lane.
  void charge(Segment& segment, std::size_t column, u64 page_bytes, u64 dictionary_entries) const {
    const ColumnPart& part = segment.parts[column];
    const ValueFormat& format = types_[column].format;
    const auto rows = static_cast<u64>(segment.rows);
    const u64 nullable_rows = types_[column].optional && !part.chunk.claims_no_nulls ? rows : 0;
    const u64 dictionary_bytes = dictionary_entries * format.output_width;
    const bool is_compressed = part.chunk.codec != CompressionCodec::uncompressed;
    const u64 string_size =
        format.stored_width > 0 ? format.stored_width : part.chunk.bytes_per_string;
    u64 rebuilt = part.chunk.uses(Encoding::byte_stream_split) ? page_bytes : 0;
    if (part.chunk.uses(Encoding::delta_byte_array)) rebuilt += rows * string_size;

    const u64 row_width = has_codes_[column] ? sizeof(u32) : format.output_width;
    const u64 output = rows * row_width + nullable_rows;
    u64 working = part.dictionary.size + part.pages.size + dictionary_bytes + rebuilt +
                  nullable_rows * (sizeof(u32) + 1);
    // A join filter may arrive at any time, and marks the rows in a byte and three bits each.
    if (column == 0) working += rows + rows / 2;
    if (is_compressed || format.makes_views()) working += page_bytes;
    if (is_compressed) working += scratch_estimate(part.chunk.codec, page_bytes);
    const u64 strings = format.makes_views() ? page_bytes + dictionary_bytes + rebuilt : 0;
    const u64 weight =
        working + output + (output + strings) * tuning::batches_downstream / limits_.lanes;
    // The cap keeps the sizes of a lying footer from wrapping the sum.
    segment.weight = std::min(segment.weight + weight, u64{1} << 56);
    // Operators may turn codes into views, and a chunk should still fit then.
    segment.decoded_bytes += rows * format.output_width + nullable_rows + strings;
  }

  const Schema& schema_;
  const std::vector<ColumnType>& types_;
  const GroupRows& group_;
  const std::vector<bool>& has_codes_;
  const BatchLimits& limits_;
  std::vector<Segment> segments_;
};

}  // namespace

Task<std::vector<Segment>> cut_into_segments(Context& context, FileSet& files, const Schema& schema,
                                             const Catalog& catalog, const BatchLimits& limits) {
  const std::vector<bool> has_codes = columns_of_codes(schema, catalog);
  std::vector<GroupCutter> cutters;
  cutters.reserve(catalog.groups.size());
  std::vector<Job> jobs;
  for (const GroupRows& group : catalog.groups) {
    GroupCutter& cutter = cutters.emplace_back(schema, catalog, group, has_codes, limits);
    if (cutter.try_whole()) continue;
    jobs.emplace_back([&context, &files, &cutter, &group](Staging&) {
      naming_file(files.path(group.file), [&] { cutter.cut_by_pages(context, files); });
    });
  }
  co_await context.run_jobs(std::move(jobs));
  std::vector<Segment> segments;
  for (GroupCutter& cutter : cutters) {
    std::ranges::move(cutter.segments(), std::back_inserter(segments));
  }
  co_return segments;
}

}  // namespace headrace::parquet
