#include "headrace/io/parquet/numbering.hpp"

namespace headrace::parquet {

u64 numbering_reservation(const ParquetScanRequest& request, std::size_t runs, i64 output_rows) {
  if (numbering_width(request) == 0) return 0;
  return reserved_size(runs * sizeof(RowRun)) + allocation_alignment +
         reserved_size(numbering_width(request) * static_cast<u64>(output_rows));
}

std::vector<Column> number_rows(Workspace& workspace, const ParquetScanRequest& request,
                                const std::vector<RowRun>& runs, i64 rows, RowSet wanted,
                                i64 output_rows) {
  std::vector<Column> columns;
  if (numbering_width(request) == 0) return columns;
  const auto add = [&](TypeId id) {
    return columns.emplace_back(allocate_column(workspace, {id}, output_rows, false)).data;
  };
  const Buffer runs_on_device = workspace.upload(runs);
  NumberArgs args{runs_on_device.as<RowRun>(), std::ssize(runs), wanted, nullptr, nullptr};
  if (request.numbers_files) args.files = add(TypeId::uint32).as<u32>();
  if (request.numbers_rows) args.positions = add(TypeId::uint64).as<u64>();
  launch(workspace.stream(), number_rows_kernel, rows, args);
  return columns;
}

}  // namespace headrace::parquet
