#include "headrace/operators/shift.hpp"

#include <algorithm>
#include <deque>
#include <utility>

#include "headrace/compute/gather.hpp"
#include "headrace/flow/spillable.hpp"
#include "headrace/operators/steps.hpp"

namespace headrace {
namespace {

// The shifted columns as a queue of rows. It starts with nulls for a positive offset, swallows its
// first rows for a negative one, and gives nulls once it is empty.
class DelayLine {
 public:
  DelayLine(Context& context, i64 offset)
      : context_(context), nulls_(std::max<i64>(offset, 0)), unwanted_(nulls_ - offset) {}

  [[nodiscard]] i64 rows() const { return nulls_ + queued_; }

  void push(const Chunk& chunk) {
    const i64 dropped = std::min(unwanted_, chunk.rows);
    unwanted_ -= dropped;
    if (dropped == chunk.rows) return;
    queued_ += chunk.rows - dropped;
    pieces_.emplace_back(context_, chunk.slice(dropped, chunk.rows - dropped));
  }

  Task<Chunk> pop(Workspace& workspace, const std::vector<DataType>& types, i64 rows) {
    const i64 leading_nulls = std::min(nulls_, rows);
    nulls_ -= leading_nulls;
    std::vector<Chunk> parts;
    for (i64 missing = rows - leading_nulls; missing > 0 && !pieces_.empty();) {
      Chunk part = co_await take(workspace, missing);
      missing -= part.rows;
      parts.push_back(std::move(part));
    }

    co_await context_.reserve(workspace, columns_reservation(types, rows));
    Chunk result{rows};
    for (const DataType& type : types) {
      result.columns.push_back({type, rows, workspace.allocate_zeroed(rows),
                                workspace.allocate_zeroed(rows * width_of(type))});
    }
    RowCopies copies;
    i64 first_row = leading_nulls;
    for (const Chunk& part : parts) {
      copy_into(copies, part, result, first_row);
      first_row += part.rows;
    }
    copies.run(workspace.stream());
    workspace.release_reservation();
    co_await context_.finish(workspace);
    co_return result;
  }

 private:
  Task<Chunk> take(Workspace& workspace, i64 most) {
    const Chunk front = co_await pieces_.front().take(workspace);
    pieces_.pop_front();
    const i64 rows = std::min(most, front.rows);
    queued_ -= rows;
    if (rows < front.rows) pieces_.emplace_front(context_, front.slice(rows, front.rows - rows));
    co_return front.slice(0, rows);
  }

  Context& context_;
  i64 nulls_;
  i64 unwanted_;
  i64 queued_ = 0;
  std::deque<Spillable> pieces_;
};

}  // namespace

Task<> shift(Context& context, const Shift& operation, Channel& input, Channel& output) {
  Workspace workspace = context.workspace();
  DelayLine line(context, operation.offset);
  std::deque<Spillable> waiting;
  u64 sequence = 0;
  for (bool ended = false; !ended && !output.abandoned();) {
    std::optional<Message> message = co_await input.receive();
    ended = !message;
    if (message) {
      line.push(columns_of(message->chunk, operation.columns));
      waiting.emplace_back(context, std::move(message->chunk));
    }
    while (!waiting.empty() && !output.abandoned() &&
           (ended || line.rows() >= waiting.front().rows())) {
      Chunk chunk = co_await waiting.front().take(workspace);
      waiting.pop_front();
      const std::vector<DataType> types = columns_of(chunk, operation.columns).types();
      Chunk copies = co_await line.pop(workspace, types, chunk.rows);
      std::ranges::move(copies.columns, std::back_inserter(chunk.columns));
      co_await output.send(sequence++, std::move(chunk));
    }
  }
}

}  // namespace headrace
