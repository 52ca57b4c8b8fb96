#include "tests/io/scan_support.hpp"

#include <unistd.h>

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

Task<> read_all(Context& context, const ParquetScanRequest& request, bool keeps_rows,
                ScanResult& result) {
  parquet::Reader reader(context, request);
  co_await reader.plan();
  Workspace workspace = context.workspace();
  for (const parquet::Batch& batch : reader.batches()) {
    const Chunk chunk = co_await reader.read(workspace, batch);
    const Column& column = chunk.columns.front();
    result.row_count += chunk.rows;
    result.batches += 1;
    result.batches_with_codes += column.dictionary ? 1 : 0;
    result.batches_with_validity += column.validity.empty() ? 0 : 1;
    if (!keeps_rows) continue;
    const Rows rows = values_of(workspace, column, to_host<u8>(workspace, column.validity));
    result.rows.insert(result.rows.end(), rows.begin(), rows.end());
  }
}

}  // namespace

TemporaryFile::TemporaryFile(const Bytes& content)
    : path_(std::filesystem::temp_directory_path() / "headrace-XXXXXX") {
  const int descriptor = ::mkstemp(path_.data());
  expect(descriptor >= 0, "a temporary file can be made");
  ::close(descriptor);
  std::ofstream(path_, std::ios::binary) << content;
}

TemporaryFile::~TemporaryFile() { ::unlink(path_.c_str()); }

ScanResult scan(const std::string& path, const DataType& type, const ScanOptions& options) {
  const ParquetScanRequest request{{path}, {{"x", type}}, options.slice, options.condition};
  ScanResult result;
  // Without a pool, so that sanitizers see the bounds of every buffer.
  Context context(device(), std::make_shared<CudaMemoryResource>(),
                  std::make_shared<Budget>(options.memory_limit), options.settings);
  context.spawn(read_all(context, request, options.keeps_rows, result));
  context.join();
  context.throw_if_failed();
  result.bytes_read = context.counters().bytes_read;
  result.row_groups_pruned = context.counters().row_groups_pruned;
  result.peak_bytes = context.memory().peak_bytes;
  return result;
}

ScanResult scan(const TestFile& file, const DataType& type, const ScanOptions& options) {
  return scan(TemporaryFile(file.bytes()).path(), type, options);
}

}  // namespace headrace::test
