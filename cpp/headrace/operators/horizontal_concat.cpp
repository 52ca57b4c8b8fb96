#include "headrace/operators/horizontal_concat.hpp"

#include <algorithm>
#include <deque>
#include <utility>

#include "headrace/compute/gather.hpp"
#include "headrace/flow/spillable.hpp"

namespace headrace {
namespace {

// One input, and the rows that it has delivered and that have not yet been passed on.
class Side {
 public:
  Side(Context& context, TypedInput input) : context_(context), input_(std::move(input)) {}

  [[nodiscard]] i64 rows_ready() const {
    return chunks_.empty() ? 0 : chunks_.front().rows() - taken_;
  }
  [[nodiscard]] bool repeats() const { return repeated_.rows > 0; }
  [[nodiscard]] bool has_run_out() const { return chunks_.empty() && !repeats(); }

  Task<> refill() {
    if (chunks_.empty() && !repeats()) co_await receive();
  }

  // For an input of which nothing has been taken.
  Task<bool> has_one_row() {
    co_await refill();
    if (rows_ready() != 1) co_return false;
    co_await receive();
    co_return chunks_.size() == 1;
  }

  Task<> repeat_only_row(Workspace& workspace) { repeated_ = co_await take(workspace, 1); }

  Task<> repeat_nulls(Workspace& workspace) {
    co_await context_.reserve(workspace, columns_reservation(input_.types, 1));
    repeated_.rows = 1;
    for (const DataType& type : input_.types) {
      repeated_.columns.push_back(
          {type, 1, workspace.allocate_zeroed(1), workspace.allocate_zeroed(width_of(type))});
    }
  }

  Task<Chunk> repeat(Workspace& workspace, i64 rows) {
    const std::size_t index_bytes = rows * sizeof(u32);
    co_await context_.reserve(
        workspace, reserved_size(index_bytes) + select_rows_reservation(repeated_, rows));
    Chunk part = select_rows(workspace, repeated_, workspace.allocate_zeroed(index_bytes));
    co_await context_.finish(workspace);
    co_return part;
  }

  Task<Chunk> take(Workspace& workspace, i64 rows) {
    const Chunk front = co_await chunks_.front().peek(workspace);
    Chunk part = front.slice(taken_, rows);
    taken_ = (taken_ + rows) % front.rows;
    if (taken_ == 0) chunks_.pop_front();
    co_return part;
  }

 private:
  Task<> receive() {
    std::optional<Message> message = co_await input_.channel->receive();
    if (message) chunks_.emplace_back(context_, std::move(message->chunk));
  }

  Context& context_;
  TypedInput input_;
  std::deque<Spillable> chunks_;
  i64 taken_ = 0;  // Rows of the first chunk.
  Chunk repeated_;
};

// If every input has one row, none repeats.
Task<> find_broadcasts(Workspace& workspace, std::deque<Side>& sides) {
  std::vector<Side*> single_rows;
  for (Side& side : sides) {
    const bool has_one_row = co_await side.has_one_row();
    if (has_one_row) single_rows.push_back(&side);
  }
  if (single_rows.size() == sides.size()) co_return;
  for (Side* side : single_rows) co_await side->repeat_only_row(workspace);
}

// The most rows that every input which still has some can give. Zero at the end.
Task<i64> next_height(std::deque<Side>& sides) {
  i64 rows = 0;
  for (Side& side : sides) {
    co_await side.refill();
    if (side.rows_ready() > 0 && (rows == 0 || side.rows_ready() < rows)) rows = side.rows_ready();
  }
  co_return rows;
}

}  // namespace

Task<> horizontal_concat(Context& context, std::vector<TypedInput> inputs, bool broadcasts,
                         const std::optional<Failure>& if_heights_differ, Channel& output) {
  Workspace workspace = context.workspace();
  std::deque<Side> sides;
  for (TypedInput& input : inputs) {
    const bool repeats = input.repeats;
    Side& side = sides.emplace_back(context, std::move(input));
    if (!repeats) continue;
    co_await side.refill();
    if (side.rows_ready() > 0) co_await side.repeat_only_row(workspace);
  }
  if (broadcasts) co_await find_broadcasts(workspace, sides);
  for (u64 sequence = 0;; ++sequence) {
    const i64 rows = co_await next_height(sides);
    // Inputs are cut short once the output is abandoned, and their heights then mean nothing.
    if (rows == 0 || output.abandoned()) break;
    Chunk result{rows};
    for (Side& side : sides) {
      if (side.has_run_out()) {
        if (if_heights_differ) {
          throw Error(if_heights_differ->kind, if_heights_differ->message);
        }
        co_await side.repeat_nulls(workspace);
      }
      Chunk part;
      if (side.repeats()) {
        part = co_await side.repeat(workspace, rows);
      } else {
        part = co_await side.take(workspace, rows);
      }
      std::ranges::move(part.columns, std::back_inserter(result.columns));
    }
    co_await output.send(sequence, std::move(result));
  }
}

}  // namespace headrace
