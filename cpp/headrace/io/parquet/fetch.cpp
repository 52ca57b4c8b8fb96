#include "headrace/io/parquet/fetch.hpp"

#include <algorithm>
#include <utility>

#include "headrace/codec/expansion.hpp"
#include "headrace/column/column.hpp"
#include "headrace/io/parquet/page_codec.hpp"
#include "headrace/io/parquet/tuning.hpp"

namespace headrace::parquet {
namespace {

// A range of a file, and the pages that are found in it.
struct Source {
  FileRange range;
  std::size_t column = 0;
  CompressionCodec codec = CompressionCodec::uncompressed;
  u64 offset_in_batch = 0;
  std::vector<PageHeader> headers{};
};

// Keeps a lying header from causing a vast allocation.
void check_sizes(const FetchedPage& page, const ColumnChunk& chunk, const ValueFormat& format) {
  const PageHeader& header = page.header;
  const std::optional<std::size_t> codec = find_page_codec(page.codec);
  const u64 greatest_ratio = codec ? codec::greatest_expansion(page_codecs[*codec].format) : 1;
  if (header.uncompressed_bytes > header.compressed_bytes * greatest_ratio) {
    damaged("a page states an impossible size");
  }
  constexpr u64 harmless_bytes = u64{16} << 20;
  if (header.uncompressed_bytes > std::max(chunk.uncompressed_bytes, harmless_bytes)) {
    damaged("a page states a greater size than its whole chunk");
  }
  u64 least_value_bits = 8 * u64{format.stored_width};
  if (format.stored_width == 0) least_value_bits = format.kind == ValueKind::boolean ? 1 : 32;
  if (!header.is_data() && header.values > 8 * u64{header.uncompressed_bytes} / least_value_bits) {
    damaged("a dictionary page states more values than it can hold");
  }
}

FetchedPage locate(const PageHeader& header, const Source& source) {
  FetchedPage page{header, source.offset_in_batch + header.body_offset(), source.range.file,
                   source.codec};
  if (!header.is_compressed) page.codec = CompressionCodec::uncompressed;
  if (page.codec == CompressionCodec::uncompressed) {
    page.header.uncompressed_bytes = header.compressed_bytes;
  }
  return page;
}

void list_pages(const ColumnPart& part, i64 first_row, i64 rows, std::span<const Source> sources,
                const ValueFormat& format, std::vector<FetchedPage>& pages) {
  i64 position = 0;
  bool has_dictionary = false;
  for (const Source& source : sources) {
    for (const PageHeader& header : source.headers) {
      FetchedPage page = locate(header, source);
      check_sizes(page, part.chunk, format);
      if (header.is_data()) {
        const i64 begin = std::clamp<i64>(part.skip - position, 0, header.values);
        const i64 end = std::clamp<i64>(part.skip + rows - position, 0, header.values);
        position += header.values;
        if (begin == end) continue;
        if (has_indexes(header) && !has_dictionary) damaged("its dictionary page is missing");
        page.skip = static_cast<u32>(begin);
        page.take = static_cast<u32>(end - begin);
        page.first_row = static_cast<u32>(first_row);
        first_row += page.take;
      } else {
        if (has_dictionary || position > 0) {
          damaged("a dictionary page is not the first of its chunk");
        }
        has_dictionary = true;
        page.take = header.values;
      }
      pages.push_back(page);
    }
  }
  if (position != part.page_rows) {
    damaged("its pages have ", position < part.page_rows ? "fewer" : "more",
            " rows than their row group");
  }
}

void list_leaf_pages(const Segment& segment, const ColumnPart& part, i64 first_row,
                     std::span<const Source> sources, const ValueFormat& format,
                     FetchedColumn& leaf) {
  const i64 first_entry = leaf.entries;
  const bool needs_values = leaf.form == Form::leaf;
  bool has_dictionary = false;
  for (const Source& source : sources) {
    for (const PageHeader& header : source.headers) {
      FetchedPage page = locate(header, source);
      check_sizes(page, part.chunk, format);
      page.take = header.values;
      if (header.is_data()) {
        if (needs_values && has_indexes(header) && !has_dictionary) {
          damaged("its dictionary page is missing");
        }
        page.first_row = static_cast<u32>(std::exchange(leaf.entries, leaf.entries + page.take));
      } else if (std::exchange(has_dictionary, true) || leaf.entries > first_entry) {
        damaged("a dictionary page is not the first of its chunk");
      }
      if (needs_values || header.is_data()) leaf.pages.push_back(page);
    }
  }
  const i64 entries = leaf.entries - first_entry;
  if (entries > part.entries) damaged("its pages have more values than their chunk");
  if (entries < part.page_rows) damaged("its pages have fewer rows than their row group");
  if (leaf.entries > max_chunk_rows) unsupported("a batch of it has 2^31 values or more");
  leaf.parts.push_back({static_cast<u32>(first_entry), segment.file,
                        static_cast<u32>(part.page_rows), static_cast<u32>(part.skip),
                        static_cast<u32>(segment.rows), static_cast<u32>(first_row)});
}

class Fetcher {
 public:
  Fetcher(const ScanInputs& inputs, std::span<const Segment> segments)
      : inputs_(inputs), segments_(segments) {
    for (const Segment& segment : segments) {
      const auto first = std::ssize(order_);
      for (std::size_t column = 0; column < segment.parts.size(); ++column) {
        const ColumnPart& part = segment.parts[column];
        add_source({part.dictionary, column, part.chunk.codec});
        add_source({part.pages, column, part.chunk.codec});
      }
      std::ranges::sort(order_.begin() + first, order_.end(), {},
                        [&](std::size_t source) { return sources_[source].range.offset; });
    }
  }

  [[nodiscard]] u64 bytes() const { return bytes_; }

  std::vector<Job> jobs(u8* target, u64 piece_bytes) {
    u64 next = 0;
    for (const std::size_t index : order_) {
      sources_[index].offset_in_batch = std::exchange(next, next + sources_[index].range.size);
      ranges_.push_back(sources_[index].range);
    }
    inspector_ = [this](std::size_t range, std::span<const u8> head) {
      Source& source = sources_[order_[range]];
      naming(source.range.file, source.column, [&] {
        PageWalker walker(inputs_.files, source.range, head);
        while (std::optional<PageHeader> page = walker.next()) {
          if (source.codec == CompressionCodec::lz4 && page->is_compressed) {
            page->blocks = find_hadoop_blocks(inputs_.files, source.range, head, *page);
          }
          source.headers.push_back(std::move(*page));
        }
      });
    };
    return upload_jobs(inputs_.files, ranges_, target, inspector_, piece_bytes);
  }

  // After the jobs have run.
  [[nodiscard]] FetchedBatch batch(Buffer bytes) const {
    FetchedBatch batch{0, std::move(bytes), std::vector<FetchedColumn>(inputs_.schema.size())};
    std::span<const Source> sources = sources_;
    for (const Segment& segment : segments_) {
      for (std::size_t column = 0; column < segment.parts.size(); ++column) {
        const ColumnPart& part = segment.parts[column];
        const ColumnType& type = inputs_.catalog.types[segment.file][column];
        FetchedColumn& fetched = batch.columns[column];
        fetched.form = type.form;
        fetched.levels = type.levels;
        const std::span<const Source> own = sources.first(sources_of_part);
        naming(segment.file, column, [&] {
          if (type.is_leaf()) {
            return list_leaf_pages(segment, part, batch.rows, own, type.format, fetched);
          }
          fetched.expects_nulls |= type.optional && !part.chunk.claims_no_nulls;
          list_pages(part, batch.rows, segment.rows, own, type.format, fetched.pages);
        });
        sources = sources.subspan(sources_of_part);
      }
      batch.runs.push_back(
          {static_cast<u32>(batch.rows), segment.file, static_cast<u64>(segment.position)});
      batch.rows += segment.rows;
    }
    return batch;
  }

 private:
  static constexpr std::size_t sources_of_part = 2;

  void add_source(const Source& source) {
    if (source.range.size > 0) order_.push_back(sources_.size());
    sources_.push_back(source);
    bytes_ += source.range.size;
  }

  template <class Work>
  void naming(u32 file, std::size_t column, const Work& work) const {
    naming_file(inputs_.files.path(file),
                [&] { naming_column(inputs_.schema[column].name, work); });
  }

  const ScanInputs& inputs_;
  std::span<const Segment> segments_;
  std::vector<Source> sources_;     // By segment and column.
  std::vector<std::size_t> order_;  // Those that are not empty, as they lie in the files.
  std::vector<FileRange> ranges_;   // In that order.
  RangeInspector inspector_;
  u64 bytes_ = 0;
};

// Other streams may write it on return.
Task<Buffer> allocate_idle(Context& context, u64 size) {
  Workspace workspace = context.workspace(Priority::background);
  co_await context.reserve(workspace, reserved_size(size));
  Buffer bytes = workspace.allocate(size);
  co_await context.finish(workspace);
  co_return bytes;
}

Task<bool> run_all(Context& context, std::vector<Job> jobs) {
  co_await context.run_jobs(std::move(jobs));
  co_return true;
}

}  // namespace

JobRunner plain_runner(Context& context) {
  return [&context](std::vector<Job> jobs) { return run_all(context, std::move(jobs)); };
}

Task<std::optional<FetchedBatch>> fetch_batch(Context& context, const ScanInputs& inputs,
                                              std::span<const Segment> segments,
                                              const JobRunner& run) {
  Fetcher fetcher(inputs, segments);
  Buffer bytes = co_await allocate_idle(context, fetcher.bytes());
  const u64 piece_bytes = std::clamp<u64>(bytes.size() / tuning::least_pieces,
                                          tuning::least_piece_bytes, Staging::piece_bytes);
  std::vector<Job> jobs = fetcher.jobs(bytes.data(), piece_bytes);
  const bool is_whole = co_await run(std::move(jobs));
  if (!is_whole) co_return std::nullopt;
  context.counters().bytes_read += bytes.size();
  context.counters().bytes_to_device += bytes.size();
  context.counters().row_groups_read +=
      static_cast<u64>(std::ranges::count_if(segments, &Segment::is_first_of_group));
  co_return fetcher.batch(std::move(bytes));
}

}  // namespace headrace::parquet
