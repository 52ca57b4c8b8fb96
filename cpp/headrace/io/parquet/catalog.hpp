// The first step of a scan: it reads the footers, checks that the files can be read exactly as
// Polars reads them, and finds this rank's rows.
#pragma once

#include <vector>

#include "headrace/flow/context.hpp"
#include "headrace/io/input_file.hpp"
#include "headrace/io/parquet/column_type.hpp"
#include "headrace/io/parquet/footer.hpp"
#include "headrace/io/scan_request.hpp"

namespace headrace::parquet {

// The wanted rows of a row group, of which there is one at least.
struct GroupRows {
  u32 file = 0;
  i64 group_rows = 0;
  i64 begin = 0;
  i64 end = 0;
  std::vector<ColumnChunk> chunks;
  i64 first_row = 0;          // Of the whole group, in its file.
  i64 position = 0;           // The same, in all the files that the scan reaches.
  bool is_first_part = true;  // A page index may leave several parts of one group.
};

struct Catalog {
  std::vector<std::vector<ColumnType>> types;  // By file, and then by column of the scan.
  std::vector<GroupRows> groups;               // In the order of the scan.
  std::vector<FileVersion> versions{};
  u64 pruned_groups = 0;
};

// Where footers are remembered, unless their files have changed since `settled`.
struct FooterMemory {
  struct FooterCache* cache = nullptr;
  FileTime settled{};
};

// Files that a slice does not reach are not checked.
Task<Catalog> read_catalog(Context& context, FileSet& files, const ParquetScanRequest& request,
                           FooterMemory memory = {});

}  // namespace headrace::parquet
