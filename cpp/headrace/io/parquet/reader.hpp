// Reads the rows of a scan as batches. Once it is planned, any number of coroutines may each read a
// batch at the same time, and `lanes()` of them stay within the scan's memory.
#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <vector>

#include "headrace/column/column.hpp"
#include "headrace/flow/context.hpp"
#include "headrace/io/parquet/fetch.hpp"
#include "headrace/io/parquet/filter_policy.hpp"
#include "headrace/io/parquet/segment.hpp"
#include "headrace/io/scan_request.hpp"

namespace headrace::parquet {

struct Batch {
  std::size_t first_segment = 0;
  std::size_t segments = 0;
  // It is sent as slices of so many rows, which are numbered through the whole scan.
  i64 chunk_rows = 0;
  u64 first_chunk = 0;
  u64 chunks = 0;  // The last ones are empty if join filters drop rows.
  u64 weight = 0;
  u64 file_bytes = 0;
};

class Reader {
 public:
  // `request` and `filters` must outlive the reader.
  Reader(Context& context, const ParquetScanRequest& request, const ScanFilters& filters)
      : context_(context),
        request_(request),
        filters_(filters),
        files_(request.paths, request.remote) {}

  // Reads the footers, and throws if they show a file to be damaged or unsupported.
  Task<> plan();
  // The same, but a catalog stands in for the footers.
  Task<> plan(std::optional<Catalog> catalog);

  [[nodiscard]] const std::vector<Batch>& batches() const { return batches_; }
  [[nodiscard]] std::size_t lanes() const { return lanes_; }

  // Each step leaves out rows that the filters so far reject. A chunk without rows may have no
  // columns, and a batch without rows is not fetched.
  Task<std::optional<FetchedBatch>> fetch(const Batch& batch, const JobRunner& run);
  Task<Chunk> decode(Workspace& workspace, FetchedBatch& fetched);
  // Both steps.
  Task<Chunk> read(Workspace& workspace, const Batch& batch);

 private:
  void form_batches(const BatchLimits& limits);
  std::vector<Segment> unpruned_segments(const Batch& batch,
                                         std::span<const ScanFilters::Entry> filters);
  FilterChoice choose_filters(const FetchedBatch& fetched);
  Task<> look_up_keys(const ScanFilters::Entry& entry, std::vector<Segment>& segments);

  Context& context_;
  const ParquetScanRequest& request_;
  const ScanFilters& filters_;
  std::optional<RowTest> test_;
  FilterPolicy policy_;
  FileSet files_;
  Catalog catalog_;
  Layouts layouts_;
  std::vector<Segment> segments_;
  std::vector<Batch> batches_;
  std::size_t lanes_ = 0;
};

}  // namespace headrace::parquet
