// Copies a batch's pages to the device, and parses their headers as the bytes pass by.
#pragma once

#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "headrace/io/parquet/kernels/completion.hpp"
#include "headrace/io/parquet/page_header.hpp"
#include "headrace/io/parquet/segment.hpp"
#include "headrace/memory/buffer.hpp"

namespace headrace::parquet {

inline bool has_indexes(const PageHeader& header) {
  return header.encoding == Encoding::rle_dictionary ||
         header.encoding == Encoding::plain_dictionary;
}

// Its sizes are plausible for its codec, and if it has dictionary indexes, the last dictionary page
// before it is its own.
struct FetchedPage {
  PageHeader header;
  u64 body = 0;  // Where it starts in the batch's bytes.
  u32 file = 0;
  CompressionCodec codec = CompressionCodec::uncompressed;  // Of its values.
  // The values of a dictionary page, or the rows or entries of a data page, that the batch wants.
  u32 skip = 0;
  u32 take = 0;
  u32 first_row = 0;             // Of those, in the batch.
  const u8* unpacked = nullptr;  // Its values, once a pass has decompressed or copied them.
};

struct FetchedColumn {
  std::vector<FetchedPage> pages;  // The rows that they take are in order.
  bool expects_nulls = false;
  // The unpacked pages that strings point into, and the others, which the output does not keep.
  Buffer string_pages;
  Buffer other_pages;

  Form form = Form::plain;
  // The rest is a leaf's, whose pages are decoded whole. A pass makes the buffers.
  LeafLevels levels;
  i64 entries = 0;
  std::vector<LeafPart> parts;
  Buffer repetitions;
  Buffer definitions;
  Buffer page_rows;

  [[nodiscard]] bool is_leaf() const { return form >= Form::leaf; }
};

struct FetchedBatch {
  i64 rows = 0;
  Buffer bytes;
  std::vector<FetchedColumn> columns;
  std::vector<RowRun> runs{};  // One for each segment.

  [[nodiscard]] const u8* body_of(const FetchedPage& page) const {
    return bytes.data() + page.body;
  }
};

// What the steps of a scan share.
struct ScanInputs {
  FileSet& files;
  const Schema& schema;  // A layout.
  const Catalog& catalog;
};

// Like `Context::run_jobs`, but it may give up and say false.
using JobRunner = std::function<Task<bool>(std::vector<Job>)>;
// One that is just that, and never gives up.
JobRunner plain_runner(Context& context);

// Nothing if `run` gave up. The bytes are complete on return, so any stream may read them.
Task<std::optional<FetchedBatch>> fetch_batch(Context& context, const ScanInputs& inputs,
                                              std::span<const Segment> segments,
                                              const JobRunner& run);

}  // namespace headrace::parquet
