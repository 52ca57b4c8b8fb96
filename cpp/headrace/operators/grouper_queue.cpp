// While few new groups come, a Grouper launches chunk after chunk without reading its status in
// between. Nothing assures these rows of room, so any that find none are handed back.
#include <utility>

#include "headrace/compute/gather.hpp"
#include "headrace/compute/generated/tuning.hpp"
#include "headrace/flow/meter.hpp"
#include "headrace/operators/grouper.hpp"
#include "headrace/operators/tuning.hpp"

namespace headrace {

// Rows that are handed back lose their place, which matters to an aggregate that picks a row.
bool Grouper::can_queue(const Chunk& chunk) const {
  if (table_.code().picks_rows) return false;
  if (aggregation_.key_count == 0) return true;
  const u64 capacity = table_.capacity();
  const auto expected = static_cast<u64>(groups_per_row_ * static_cast<double>(chunk.rows));
  return groups() > 0 && !sorted_ranges_ && !table_.is_direct() && !is_overdrawn_ &&
         capacity <= table_.first_capacity(tuning::first_table_bytes) &&
         (groups() + expected) * 100 <= capacity * tuning::grown_table_percent &&
         std::cmp_greater_equal(most_string_copies(chunk), capacity);
}

Task<> Grouper::queue(Chunk chunk) {
  co_await context_.reserve(workspace_, table_.pass_reservation(chunk, table_.capacity(), 0));
  const Span span("queued chunk");
  GroupPass pass = table_.start_pass(workspace_, chunk, table_.capacity());
  table_.accumulate(workspace_, chunk, pass, status_);
  queued_.push_back({std::move(chunk), std::move(pass)});
}

bool Grouper::has_queued_enough() const {
  std::size_t held = 0;
  for (const Queued& queued : queued_) held += queued.chunk.device_bytes();
  return queued_.size() >= tuning::most_queued_chunks ||
         held > allowance_.available() / tuning::queued_chunks_divisor;
}

Task<std::vector<Chunk>> Grouper::catch_up() {
  std::vector<Chunk> left_over;
  if (queued_.empty()) co_return left_over;
  const u64 groups_before = groups();
  status_ = co_await context_.read<GroupStatus>(workspace_, table_.status());
  table_.check_rows(status_);
  if (status_.borrowing_groups > 0) co_await own_keys();

  i64 rows = 0;
  for (const Queued& queued : queued_) {
    rows += queued.chunk.rows;
    table_.end_chunk(queued.chunk);
    if (status_.deferred_rows == 0) continue;
    Chunk deferred = co_await deferred_rows(queued);
    if (deferred.rows > 0) left_over.push_back(std::move(deferred));
  }
  if (status_.deferred_rows > 0) table_.forget_deferred(workspace_);
  status_.deferred_rows = 0;
  groups_per_row_ = static_cast<double>(groups() - groups_before) / static_cast<double>(rows);
  queued_.clear();
  hold_what_is_used();
  co_return left_over;
}

Task<Chunk> Grouper::deferred_rows(const Queued& queued) {
  const Chunk& chunk = queued.chunk;
  co_await context_.reserve(workspace_, selection_reservation(chunk.rows, chunk.rows) +
                                            select_rows_reservation(chunk, chunk.rows));
  const Selection marked =
      select_marked(workspace_, queued.pass.scratch.slice(0, chunk.rows), chunk.rows);
  const i64 rows = co_await context_.read<i64>(workspace_, marked.count);
  if (rows == 0) co_return Chunk{};
  Chunk deferred = select_rows(workspace_, chunk, marked.indexes.slice(0, rows * sizeof(u32)));
  co_await context_.finish(workspace_);
  co_return deferred;
}

}  // namespace headrace
