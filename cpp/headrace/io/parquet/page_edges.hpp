// Where the pages of a column chunk start, and which rows they hold.
#pragma once

#include <optional>
#include <vector>

#include "headrace/io/parquet/catalog.hpp"
#include "headrace/io/parquet/page_header.hpp"

namespace headrace::parquet {

// As far as the pages are wanted.
struct PageEdges {
  // Where a data page starts, or where the last one ends.
  struct Edge {
    i64 row = 0;  // How many start before it.
    u64 offset = 0;
    u64 uncompressed_bytes = 0;  // Of the data pages before it.
    i64 entries = 0;             // Likewise.
    bool is_within_row = false;
  };
  std::optional<PageHeader> dictionary;
  std::vector<Edge> edges;

  [[nodiscard]] const Edge& before(i64 row) const;
  // The first edge after all of the rows before `row`.
  [[nodiscard]] const Edge& after_rows_before(i64 row) const;
};

// Reads the page headers. For a leaf inside a list, they do not tell the rows.
PageEdges find_page_edges(const Context& context, FileSet& files, const GroupRows& group,
                          const ColumnChunk& chunk, const ColumnType& type);

// Finds them from that leaf's levels, on the device, with about `most_bytes` of it at a time.
Task<> count_rows_of_pages(Context& context, FileSet& files, const GroupRows& group,
                           std::size_t column, const std::string& name, const ColumnType& type,
                           u64 most_bytes, PageEdges& pages);

}  // namespace headrace::parquet
