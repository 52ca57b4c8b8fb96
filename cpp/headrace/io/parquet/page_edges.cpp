#include "headrace/io/parquet/page_edges.hpp"

#include <algorithm>

#include "headrace/io/parquet/decode.hpp"
#include "headrace/io/parquet/kernels/leaf_levels.hpp"
#include "headrace/io/parquet/tuning.hpp"

namespace headrace::parquet {
namespace {

using Edge = PageEdges::Edge;

void check_rows(i64 rows, bool is_all, const GroupRows& group) {
  if (rows > group.group_rows) damaged("its pages have more rows than their row group");
  if (is_all && rows < group.end) damaged("its pages have fewer rows than their row group");
}

u64 counting_bytes(const Edge& first, const Edge& last) {
  return (last.offset - first.offset) + (2 * (last.uncompressed_bytes - first.uncompressed_bytes)) +
         (2 * static_cast<u64>(last.entries - first.entries));
}

Task<> count_between(Context& context, const ScanInputs& inputs, u32 file, const ColumnChunk& chunk,
                     std::span<Edge> edges) {
  const FileRange range{file, chunk.offset + edges.front().offset,
                        edges.back().offset - edges.front().offset};
  const ColumnPart part{{}, range, 0, 0, chunk, edges.back().entries - edges.front().entries};
  const std::vector<Segment> segments{{file, 0, false, {part}}};
  const JobRunner run = plain_runner(context);
  std::optional<FetchedBatch> batch = co_await fetch_batch(context, inputs, segments, run);
  Workspace workspace = context.workspace();
  const Pass pass = whole_pass(batch.value());
  co_await decode_batch(context, workspace, inputs, batch.value(), pass);
  const Buffer counts = workspace.download(batch.value().columns.front().page_rows);
  co_await context.finish(workspace);
  if (counts.size() != (edges.size() - 1) * sizeof(PageRows)) {
    fail(ErrorKind::io, inputs.files.path(file), " changed while it was read");
  }
  for (std::size_t page = 0; page + 1 < edges.size(); ++page) {
    const PageRows rows = counts.as<PageRows>()[page];
    edges[page].is_within_row = rows.continues != 0;
    edges[page + 1].row = edges[page].row + rows.started;
  }
}

}  // namespace

const Edge& PageEdges::before(i64 row) const {
  return *(std::ranges::upper_bound(edges, row, {}, &Edge::row) - 1);
}

const Edge& PageEdges::after_rows_before(i64 row) const {
  auto edge = std::ranges::lower_bound(edges, row, {}, &Edge::row);
  while (edge->row == row && edge->is_within_row) ++edge;
  return *edge;
}

PageEdges find_page_edges(const Context& context, FileSet& files, const GroupRows& group,
                          const ColumnChunk& chunk, const ColumnType& type) {
  const bool entries_are_rows = type.levels.depth == 0;
  PageEdges pages{std::nullopt, {{}}};
  PageWalker walker(files, {group.file, chunk.offset, chunk.compressed_bytes}, {});
  while (pages.edges.back().row < group.end) {
    context.throw_if_failed();
    const std::optional<PageHeader> page = walker.next();
    if (!page) break;
    Edge& last = pages.edges.back();
    if (page->is_data()) {
      const i64 entries = last.entries + page->values;
      pages.edges.push_back({entries_are_rows ? entries : 0, page->end_offset(),
                             last.uncompressed_bytes + page->uncompressed_bytes, entries});
    } else {
      if (last.offset != 0) damaged("a dictionary page is not the first of its chunk");
      pages.dictionary = page;
      last.offset = page->end_offset();
    }
  }
  if (entries_are_rows) {
    check_rows(pages.edges.back().row, true, group);
  } else if (pages.edges.back().entries > chunk.values) {
    damaged("its pages have more values than their chunk");
  }
  return pages;
}

Task<> count_rows_of_pages(Context& context, FileSet& files, const GroupRows& group,
                           std::size_t column, const std::string& name, const ColumnType& type,
                           u64 most_bytes, PageEdges& pages) {
  const Schema schema{{name, {TypeId::null}}};
  Catalog catalog{std::vector<std::vector<ColumnType>>(group.file + 1), {}};
  catalog.types.back().emplace_back(type).form = Form::levels;
  const ScanInputs inputs{files, schema, catalog};
  std::vector<Edge>& edges = pages.edges;
  u64 bytes = group.end < group.group_rows ? tuning::first_counted_bytes : most_bytes;
  std::size_t counted = 0;
  // The last wanted row has ended only once another has started.
  while (counted + 1 < edges.size() && edges[counted].row <= group.end) {
    bytes = std::min(bytes, most_bytes);
    std::size_t last = counted + 1;
    while (last + 1 < edges.size() && counting_bytes(edges[counted], edges[last + 1]) <= bytes) {
      ++last;
    }
    const std::span<Edge> some = std::span(edges).subspan(counted, last + 1 - counted);
    co_await count_between(context, inputs, group.file, group.chunks[column], some);
    counted = last;
    bytes *= 4;
  }
  const bool is_all = counted + 1 == edges.size();
  edges.resize(counted + 1);
  naming_file(files.path(group.file),
              [&] { naming_column(name, [&] { check_rows(edges.back().row, is_all, group); }); });
}

}  // namespace headrace::parquet
