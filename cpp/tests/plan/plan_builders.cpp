#include "tests/plan/plan_builders.hpp"

#include <algorithm>
#include <array>
#include <memory>

namespace headrace::test {
namespace {

struct Source {
  const std::vector<i64>& values;
  i64 batch_rows;
  i64 next_row = 0;

  ArrowArray next() {
    using Buffers = std::array<const void*, 2>;
    const i64 rows = std::min(batch_rows, std::ssize(values) - next_row);
    if (rows == 0) return {};
    auto buffers = std::make_unique<Buffers>(Buffers{nullptr, values.data()});
    const auto release = [](ArrowArray* self) {
      const std::unique_ptr<Buffers> owned(static_cast<Buffers*>(self->private_data));
      self->release = nullptr;
    };
    const i64 first = std::exchange(next_row, next_row + rows);
    return {rows, 0, first, 2, 0, buffers->data(), {}, {}, release, buffers.release()};
  }
};

HostColumn column_of(const std::vector<i64>& values, i64 batch_rows) {
  Source source{values, batch_rows};
  ArrowArrayStream stream{};
  stream.private_data = &source;
  stream.get_schema = [](ArrowArrayStream*, ArrowSchema* out) {
    *out = {};
    out->format = "l";
    out->release = [](ArrowSchema* self) { self->release = nullptr; };
    return 0;
  };
  stream.get_next = [](ArrowArrayStream* self, ArrowArray* out) {
    *out = static_cast<Source*>(self->private_data)->next();
    return 0;
  };
  stream.release = [](ArrowArrayStream* self) { self->release = nullptr; };
  return HostColumn(ArrowOwner(stream));
}

}  // namespace

HostFrame frame_of(const Table& table, i64 batch_rows) {
  std::vector<HostColumn> columns;
  columns.reserve(table.size());
  for (const std::vector<i64>& values : table) columns.push_back(column_of(values, batch_rows));
  return HostFrame(std::move(columns));
}

Table collect(Query& query) {
  Table result(query.schema().size());
  while (auto batch = query.take()) {
    for (std::size_t i = 0; i < result.size(); ++i) {
      const void** buffers = batch->others->children[i]->buffers;
      const auto* validity = static_cast<const u8*>(buffers[0]);
      for (i64 row = 0; row < batch->others->length; ++row) {
        const bool valid = validity == nullptr || ((validity[row / 8] >> (row % 8)) & 1) != 0;
        result[i].push_back(valid ? static_cast<const i64*>(buffers[1])[row] : null);
      }
    }
  }
  return result;
}

Plan totals_by_key() {
  using Op = Instruction::Op;
  const DataType number{TypeId::int64};
  const auto column = [&](int index) { return Instruction{Op::column, number, index}; };
  const Program filter{
      {column(0),
       column(1),
       column(2),
       {.op = Op::literal, .type = number, .values = {{1, 0, 0, 0, 0, 0, 0, 0}}},
       {.op = Op::call, .type = {TypeId::boolean}, .function = "equal", .arguments = {2, 3}},
       {.op = Op::filter, .arguments = {4}}},
      {0, 1}};
  const Aggregation totals{
      {{column(0), column(1)}, {0, 1}},
      1,
      {{Aggregate::Function::sum, 1, number}, {Aggregate::Function::last, 1, number}}};
  return {{{FrameScan{0, {number, number, number}}},
           {filter, {0}},
           {totals, {1}},
           {Sort{{SortKey{0}}}, {2}}},
          {"key", "sum", "last"}};
}

}  // namespace headrace::test
