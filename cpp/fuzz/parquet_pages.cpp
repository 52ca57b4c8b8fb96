// Fuzzes page headers and page decoders, by scanning the input as a whole Parquet file.
#include <sys/mman.h>
#include <unistd.h>

#include "fuzz/parquet_columns.hpp"
#include "fuzz/support.hpp"
#include "headrace/io/parquet/reader.hpp"

namespace headrace::fuzz {
namespace {

constexpr std::size_t tail_bytes = 8;
constexpr std::size_t memory_limit = std::size_t{64} << 20;
// A few bytes can hold billions of equal rows, which is valid and slow.
constexpr RowSlice wanted_rows{0, 20'000};

std::string path_of(std::span<const u8> bytes) {
  static const int file = memfd_create("parquet", MFD_CLOEXEC);
  require(
      ftruncate(file, 0) == 0 && pwrite(file, bytes.data(), bytes.size(), 0) == std::ssize(bytes),
      "the input can be written to a file");
  return "/proc/self/fd/" + std::to_string(file);
}

Task<> read_all(Context& context, const ParquetScanRequest& request) {
  const ScanFilters filters;
  parquet::Reader reader(context, request, filters);
  co_await reader.plan();
  Workspace workspace = context.workspace();
  for (const parquet::Batch& batch : reader.batches()) co_await reader.read(workspace, batch);
}

}  // namespace

void read_parquet(std::span<const u8> bytes) {
  if (bytes.size() < tail_bytes) return;
  u32 footer_bytes = 0;
  copy_bytes(&footer_bytes, bytes.last(tail_bytes).data(), sizeof(footer_bytes));
  if (footer_bytes > bytes.size() - tail_bytes) return;
  const std::size_t data_end = bytes.size() - tail_bytes - footer_bytes;
  const Schema schema = readable_columns(bytes.subspan(data_end, footer_bytes), data_end);
  if (schema.empty()) return;

  const ParquetScanRequest request{{path_of(bytes)}, schema, wanted_rows};
  // Without a pool, so that every buffer has bounds of its own.
  Context context(host_device(), std::make_shared<CudaMemoryResource>(),
                  std::make_shared<Budget>(memory_limit), {});
  context.spawn(read_all(context, request));
  context.join();
  context.throw_if_failed();
}

}  // namespace headrace::fuzz
