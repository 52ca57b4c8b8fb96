#include "headrace/io/parquet/segment.hpp"

#include <algorithm>
#include <array>
#include <iterator>
#include <optional>
#include <utility>

#include "headrace/codec/codec.hpp"
#include "headrace/column/column.hpp"
#include "headrace/io/parquet/page_codec.hpp"
#include "headrace/io/parquet/page_edges.hpp"
#include "headrace/io/parquet/shape.hpp"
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
        limits_(limits) {
    for (const ColumnType& type : types_) {
      if (!type.shape) continue;
      for (const ShapeLeaf& leaf : type.shape->leaves) leaves_.push_back(&leaf);
    }
  }

  // Makes one segment of the group, if the footer is all that this takes.
  bool try_whole() {
    const i64 rows = group_.end - group_.begin;
    if (!schema_.empty() && rows != group_.group_rows) return false;
    if (rows > max_chunk_rows && (!schema_.empty() || limits_.numbering_width > 0)) return false;
    Segment segment = blank_segment(group_.begin, rows);
    for (std::size_t column = 0; column < schema_.size(); ++column) {
      const ColumnChunk& chunk = group_.chunks[column];
      if (!has_pages(column)) {
        charge(segment, column, 0, 0);
        continue;
      }
      segment.parts[column] = {
          {}, {group_.file, chunk.offset, chunk.compressed_bytes}, rows, 0, chunk, chunk.values};
      const bool has_dictionary =
          chunk.uses(Encoding::rle_dictionary) || chunk.uses(Encoding::plain_dictionary);
      const u64 most_entries =
          chunk.uncompressed_bytes / std::max(types_[column].format.stored_width, 4U);
      charge(segment, column, chunk.uncompressed_bytes,
             has_dictionary ? std::min(most_entries, decoded_rows(segment, column)) : 0);
    }
    if (segment.weight > limits_.batch_weight) return false;
    segments_.push_back(std::move(segment));
    return true;
  }

  void read_page_headers(const Context& context, FileSet& files) {
    pages_.resize(schema_.size());
    for (std::size_t column = 0; column < schema_.size(); ++column) {
      if (!has_pages(column)) continue;
      pages_[column] = naming_column(schema_[column].name, [&] {
        return find_page_edges(context, files, group_, group_.chunks[column], types_[column]);
      });
    }
  }

  [[nodiscard]] bool has_lists() const {
    return std::ranges::any_of(types_, [](const auto& type) { return type.levels.depth > 0; });
  }

  Task<> count_rows_of_lists(Context& context, FileSet& files) {
    const u64 most_bytes = limits_.batch_weight / tuning::counting_divisor;
    for (std::size_t column = 0; column < schema_.size(); ++column) {
      if (types_[column].levels.depth == 0) continue;
      co_await count_rows_of_pages(context, files, group_, column, schema_[column].name,
                                   types_[column], most_bytes, pages_[column]);
    }
  }

  void cut_by_pages(const Context& context) {
    for (i64 begin = group_.begin; begin < group_.end; begin += segments_.back().rows) {
      context.throw_if_failed();
      const u64 limit = std::max(limits_.batch_weight, 2 * segment_of(begin, 1).weight);
      i64 fits = 1;
      for (i64 most = std::min(group_.end - begin, max_chunk_rows); fits < most;) {
        const i64 rows = fits + (most - fits + 1) / 2;
        if (segment_of(begin, rows).weight <= limit) {
          fits = rows;
        } else {
          most = rows - 1;
        }
      }
      segments_.push_back(segment_of(begin, fits));
    }
    pages_ = {};
  }

  std::vector<Segment>& segments() { return segments_; }

 private:
  [[nodiscard]] bool has_pages(std::size_t column) const {
    return schema_[column].type.id != TypeId::null || types_[column].is_leaf();
  }

  [[nodiscard]] u64 decoded_rows(const Segment& segment, std::size_t column) const {
    return static_cast<u64>(types_[column].is_leaf() ? segment.parts[column].entries
                                                     : segment.rows);
  }

  [[nodiscard]] Segment blank_segment(i64 begin, i64 rows) const {
    Segment segment{group_.file, rows, group_.is_first_part && begin == group_.begin,
                    std::vector<ColumnPart>(schema_.size())};
    segment.position = group_.position + begin;
    const u64 numbers = static_cast<u64>(rows) * limits_.numbering_width;
    add_weight(segment, numbers, numbers);
    return segment;
  }

  [[nodiscard]] Segment segment_of(i64 begin, i64 rows) const {
    Segment segment = blank_segment(begin, rows);
    for (std::size_t column = 0; column < schema_.size(); ++column) {
      if (!has_pages(column)) {
        charge(segment, column, 0, 0);
        continue;
      }
      const auto& [dictionary, edges] = pages_[column];
      const PageEdges::Edge& first = pages_[column].before(begin);
      const PageEdges::Edge& last = pages_[column].after_rows_before(begin + rows);
      const ColumnChunk& chunk = group_.chunks[column];
      segment.parts[column] = {
          {group_.file, chunk.offset, edges.front().offset},
          {group_.file, chunk.offset + first.offset, last.offset - first.offset},
          last.row - first.row,
          begin - first.row,
          chunk,
          last.entries - first.entries};
      const u64 page_bytes = last.uncompressed_bytes - first.uncompressed_bytes;
      charge(segment, column, page_bytes + (dictionary ? dictionary->uncompressed_bytes : 0),
             dictionary ? dictionary->values : 0);
    }
    return segment;
  }

  // Adds what is taken in a lane, and a share of the part of it that outlives the lane.
  void add_weight(Segment& segment, u64 in_lane, u64 lasting) const {
    // The cap keeps the sizes of a lying footer from wrapping the sum.
    constexpr u64 most = u64{1} << 56;
    lasting = std::min(lasting, most);
    const u64 weight = in_lane + (lasting * tuning::batches_downstream / limits_.lanes);
    segment.weight = std::min(segment.weight + weight, most);
    segment.decoded_bytes += lasting;
  }

  // Besides its pages, a leaf has its levels and their marks, its values and their places, the
  // scratch of its nodes, and its part of the assembled column.
  void charge_leaf(Segment& segment, std::size_t column, u64 page_bytes, u64 decoding) const {
    const ShapeLeaf& leaf = *leaves_[column - (schema_.size() - leaves_.size())];
    const auto rows = static_cast<u64>(segment.rows);
    const u64 entries = decoded_rows(segment, column);
    const u64 entry_bytes = 3 + leaf.type.levels.depth + sizeof(u32) +
                            leaf.type.format.output_width + leaf.per_entry.scratch +
                            (leaf.type.cast ? width_of(leaf.type.cast->to) : 0);
    const u64 scratch = (entries * entry_bytes) + (rows * leaf.per_row.scratch);
    const u64 assembled =
        assembled_bytes(leaf, segment.parts[column].chunk, {rows, entries, page_bytes});
    add_weight(segment, decoding + scratch + assembled, assembled);
  }

  void charge(Segment& segment, std::size_t column, u64 page_bytes, u64 dictionary_entries) const {
    const ColumnPart& part = segment.parts[column];
    const ValueFormat& format = types_[column].format;
    const u64 rows = decoded_rows(segment, column);
    const u64 nullable_rows = types_[column].optional && !part.chunk.claims_no_nulls ? rows : 0;
    const u64 dictionary_bytes = dictionary_entries * format.output_width;
    const bool is_compressed = part.chunk.codec != CompressionCodec::uncompressed;
    const u64 string_size =
        format.stored_width > 0 ? format.stored_width : part.chunk.bytes_per_string;
    u64 rebuilt = part.chunk.uses(Encoding::byte_stream_split) ? page_bytes : 0;
    if (part.chunk.uses(Encoding::delta_byte_array)) rebuilt += rows * string_size;

    u64 working = part.dictionary.size + part.pages.size + dictionary_bytes + rebuilt;
    if (is_compressed || format.makes_views()) working += page_bytes;
    if (is_compressed) working += scratch_estimate(part.chunk.codec, page_bytes);
    if (types_[column].is_leaf()) return charge_leaf(segment, column, page_bytes, working);

    working += nullable_rows * (sizeof(u32) + 1);
    // A join filter may arrive at any time, and marks the rows in a byte and three bits each.
    if (column == 0) working += rows + rows / 2;
    u64 width = format.output_width;
    if (const Cast* cast = types_[column].cast.get()) {
      working += rows * std::exchange(width, width_of(cast->to));
    }
    const u64 row_width = has_codes_[column] ? sizeof(u32) : width;
    const u64 output = rows * row_width + nullable_rows;
    const u64 strings = format.makes_views() ? page_bytes + dictionary_bytes + rebuilt : 0;
    add_weight(segment, working + output, output + strings);
    // Operators may turn codes into views, and a chunk should still fit then.
    segment.decoded_bytes += rows * (width - row_width);
  }

  const Schema& schema_;
  const std::vector<ColumnType>& types_;
  const GroupRows& group_;
  const std::vector<bool>& has_codes_;
  const BatchLimits& limits_;
  std::vector<const ShapeLeaf*> leaves_;  // Of the last columns.
  std::vector<PageEdges> pages_;
  std::vector<Segment> segments_;
};

}  // namespace

Task<std::vector<Segment>> cut_into_segments(Context& context, FileSet& files, const Schema& schema,
                                             const Layouts& layouts, const Catalog& catalog,
                                             const BatchLimits& limits) {
  const std::vector<bool> has_codes = columns_of_codes(schema, catalog);
  std::vector<GroupCutter> cutters;
  cutters.reserve(catalog.groups.size());
  std::vector<Job> jobs;
  std::vector<GroupCutter*> with_lists;
  for (const GroupRows& group : catalog.groups) {
    GroupCutter& cutter =
        cutters.emplace_back(layouts.of(group.file), catalog, group, has_codes, limits);
    if (cutter.try_whole()) continue;
    if (cutter.has_lists()) with_lists.push_back(&cutter);
    jobs.emplace_back([&context, &files, &cutter, &group](Staging&) {
      naming_file(files.path(group.file), [&] { cutter.read_page_headers(context, files); });
      if (!cutter.has_lists()) cutter.cut_by_pages(context);
    });
  }
  co_await context.run_jobs(std::move(jobs));
  for (GroupCutter* cutter : with_lists) {
    co_await cutter->count_rows_of_lists(context, files);
    Job cut = [&context, cutter](Staging&) { cutter->cut_by_pages(context); };
    co_await context.run_job(std::move(cut));
  }
  std::vector<Segment> segments;
  for (GroupCutter& cutter : cutters) {
    std::ranges::move(cutter.segments(), std::back_inserter(segments));
  }
  co_return segments;
}

}  // namespace headrace::parquet
