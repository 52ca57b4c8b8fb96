#include "tests/io/scan_support.hpp"

#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <fstream>

#include "headrace/column/string_view.hpp"
#include "headrace/io/parquet/reader.hpp"
#include "tests/support/test_device.hpp"

namespace headrace::test {
namespace {

Rows values_of(Workspace& workspace, const Column& column, const std::vector<u8>& validity) {
  const std::vector<char> data = to_host<char>(workspace, column.data);
  const Rows dictionary = column.dictionary ? values_of(workspace, *column.dictionary, {}) : Rows{};
  std::vector<std::vector<char>> heaps;
  for (const Buffer& heap : column.heaps) heaps.push_back(to_host<char>(workspace, heap));
  const auto text_of = [&](const StringView& view) {
    if (view.is_inline()) return Bytes(reinterpret_cast<const char*>(view.bytes()), view.size);
    for (std::size_t i = 0; i < heaps.size(); ++i) {
      const u64 offset = view.rest - reinterpret_cast<u64>(column.heaps[i].data());
      if (offset < heaps[i].size() && view.size <= heaps[i].size() - offset) {
        return Bytes(&heaps[i][offset], view.size);
      }
    }
    fail(ErrorKind::internal, "a string lies outside its column's heaps");
  };

  Rows rows(static_cast<std::size_t>(column.size));
  for (std::size_t row = 0; row < rows.size(); ++row) {
    if (!validity.empty() && validity[row] == 0) continue;
    const char* value = &data[row * column.row_width()];
    if (column.dictionary) {
      rows[row] = dictionary.at(*reinterpret_cast<const u32*>(value));
    } else if (holds_views(column.type)) {
      rows[row] = text_of(*reinterpret_cast<const StringView*>(value));
    } else {
      rows[row] = Bytes(value, column.row_width());
    }
  }
  return rows;
}

Task<> read_all(Context& context, const ParquetScanRequest& request, const ScanOptions& options,
                ScanResult& result) {
  ScanFilters filters;
  parquet::Reader reader(context, request, filters);
  co_await reader.plan();
  Workspace workspace = context.workspace();
  for (const parquet::Batch& batch : reader.batches()) {
    for (const ArrivingFilter& filter : options.filters) {
      if (filter.batches_before == result.batches) filters.add(filter.entry);
    }
    const Chunk chunk = co_await reader.read(workspace, batch);
    result.row_count += chunk.rows;
    result.batches += 1;
    result.most_bytes_after_a_batch =
        std::max(result.most_bytes_after_a_batch, context.memory().allocated_bytes.load());
    if (chunk.rows == 0) continue;
    const Column& column = chunk.columns.front();
    result.batches_with_codes += column.dictionary ? 1 : 0;
    result.batches_with_validity += column.validity.empty() ? 0 : 1;
    if (!options.keeps_rows) continue;
    const Rows rows = rows_of(workspace, column);
    result.rows.insert(result.rows.end(), rows.begin(), rows.end());
  }
}

}  // namespace

Rows rows_of(Workspace& workspace, const Column& column) {
  return values_of(workspace, column, to_host<u8>(workspace, column.validity));
}

std::shared_ptr<const JoinFilter> filter_of(const DataType& type, const std::vector<Bytes>& keys) {
  Workspace workspace = test::workspace();
  std::vector<char> bytes;
  for (const Bytes& key : keys) bytes.insert(bytes.end(), key.begin(), key.end());
  const Buffer stored = workspace.upload(bytes);
  Column column{type, std::ssize(keys), {}, stored};
  if (holds_views(type)) {
    std::vector<StringView> views;
    const u8* address = stored.data();
    for (const Bytes& key : keys) {
      views.push_back(
          StringView::of(reinterpret_cast<const u8*>(key.data()), static_cast<u32>(key.size())));
      if (!views.back().is_inline()) views.back().rest = reinterpret_cast<u64>(address);
      address += key.size();
    }
    column.data = workspace.upload(views);
  }
  const Buffer measured = JoinFilter::measure_range(workspace, column);
  workspace.stream().synchronize();
  auto filter =
      std::make_shared<const JoinFilter>(workspace, column, JoinFilter::range_in(measured, type));
  workspace.stream().synchronize();
  return filter;
}

TemporaryFile::TemporaryFile(const Bytes& content)
    : path_(std::filesystem::temp_directory_path() / "headrace-XXXXXX") {
  const int descriptor = ::mkstemp(path_.data());
  expect(descriptor >= 0, "a temporary file can be made");
  ::close(descriptor);
  std::ofstream(path_, std::ios::binary) << content;
}

TemporaryFile::~TemporaryFile() { ::unlink(path_.c_str()); }

ScanResult scan(const std::string& path, const DataType& type, const ScanOptions& options) {
  ParquetScanRequest request{{path}, {{"x", type}}, options.slice, options.condition};
  for (const Field& field : options.more_columns) request.schema.push_back(field);
  ScanResult result;
  // Without a pool, so that sanitizers see the bounds of every buffer.
  Context context(device(), std::make_shared<CudaMemoryResource>(),
                  std::make_shared<Budget>(options.memory_limit), options.settings);
  context.spawn(read_all(context, request, options, result));
  context.join();
  context.throw_if_failed();
  result.bytes_read = context.counters().bytes_read;
  result.row_groups_pruned = context.counters().row_groups_pruned;
  result.row_groups_read = context.counters().row_groups_read;
  result.rows_dropped = context.counters().rows_dropped_by_join_filters;
  result.peak_bytes = context.memory().peak_bytes;
  return result;
}

ScanResult scan(const TestFile& file, const DataType& type, const ScanOptions& options) {
  return scan(TemporaryFile(file.bytes()).path(), type, options);
}

}  // namespace headrace::test
