// Segments: consecutive rows of one row group, with the bytes that hold them.
// A row group is one segment unless it is too heavy for a batch or only some of its rows are
// wanted. Then its page headers are read, and each segment takes only the pages that it touches.
#pragma once

#include <span>
#include <vector>

#include "headrace/io/parquet/layout.hpp"
#include "headrace/io/range_upload.hpp"

namespace headrace::parquet {

// One column of a segment. A column of type Null has no bytes.
struct ColumnPart {
  FileRange dictionary;  // Empty if there is none, or if `pages` starts with it.
  FileRange pages;
  i64 page_rows = 0;  // All the rows that start in `pages`.
  i64 skip = 0;       // Those that come before the segment.
  ColumnChunk chunk;
  i64 entries = 0;  // At most, in a leaf's pages.
};

struct Segment {
  u32 file = 0;
  i64 rows = 0;
  bool is_first_of_group = true;
  std::vector<ColumnPart> parts;
  u64 weight = 0;         // The device memory that it is charged with.
  u64 decoded_bytes = 0;  // An estimate.
  i64 position = 0;       // Of its first row, among all the files'.
};

// How the scan's memory is shared out.
struct BatchLimits {
  u64 scan_memory = 0;
  u64 lanes = 1;
  u64 batch_weight = 0;
  u64 numbering_width = 0;  // What the scan adds to each row.
};

// In the order of the scan. A segment is over `limits.batch_weight` only where pages are so large
// that a lighter one would do little work for all that it must decompress.
Task<std::vector<Segment>> cut_into_segments(Context& context, FileSet& files, const Schema& schema,
                                             const Layouts& layouts, const Catalog& catalog,
                                             const BatchLimits& limits);

}  // namespace headrace::parquet
