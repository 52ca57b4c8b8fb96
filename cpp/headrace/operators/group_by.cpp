#include "headrace/operators/group_by.hpp"

#include <algorithm>
#include <utility>

#include "headrace/compute/partial_aggregation.hpp"
#include "headrace/operators/grouper.hpp"
#include "headrace/operators/partitions.hpp"
#include "headrace/operators/tuning.hpp"

namespace headrace {
namespace {

// Feeds rows to a table, and empties it into partitions whenever it is full.
class Overflow {
 public:
  Overflow(Context& context, Workspace& workspace, Grouper& grouper, int key_count, int level)
      : context_(context),
        workspace_(workspace),
        grouper_(grouper),
        key_count_(key_count),
        level_(level),
        set_aside_([this](Chunk chunk) { return set_aside(std::move(chunk)); }) {}

  // Nothing unless the table has been emptied.
  std::optional<Partitions>& partitions() { return partitions_; }

  Task<> add(Chunk chunk) {
    while (rows_to_bypass_ <= 0) {
      const i64 taken = co_await grouper_.add(chunk);
      rows_in_table_ += taken;
      const bool is_too_large =
          level_ == 0 && key_count_ > 0 && grouper_.bytes() > context_.settings().partition_bytes;
      const bool is_full = taken < chunk.rows;
      chunk = chunk.slice(taken, chunk.rows - taken);
      if (is_full || is_too_large) co_await empty_table();
      if (!is_full) co_return;
    }
    rows_to_bypass_ -= chunk.rows;
    co_await grouper_.bypass(chunk, set_aside_);
  }

  Task<> finish() {
    co_await empty_table();
    co_await partitions_->flush(workspace_);
  }

 private:
  // A table that merges hardly any rows only hashes them once more. The rows may change, though.
  Task<> empty_table() {
    if (!partitions_) {
      partitions_.emplace(context_, first_columns(key_count_), partition_count(context_), level_);
    }
    if (grouper_.groups() * 100 >= rows_in_table_ * tuning::unreduced_percent) {
      rows_to_bypass_ = rows_in_table_ * tuning::bypassed_tables;
    }
    rows_in_table_ = 0;
    co_await grouper_.drain(GroupOutput::partials, set_aside_);
  }

  Task<bool> set_aside(Chunk chunk) {
    co_await partitions_->add(workspace_, std::move(chunk));
    co_return true;
  }

  Context& context_;
  Workspace& workspace_;
  Grouper& grouper_;
  int key_count_;
  int level_;
  ChunkSink set_aside_;
  std::optional<Partitions> partitions_;
  i64 rows_in_table_ = 0;
  i64 rows_to_bypass_ = 0;
};

// Merges partial groups. What overflows is partial groups of the same form again.
struct Merger {
  Context& context;
  Workspace& workspace;
  Grouper& grouper;
  int key_count;
  const Channel& output;
  const ChunkSink& send;

  Task<> merge_each(Partitions& partitions, int level) {
    i64 rows = 0;
    for (int i = 0; i < partitions.count(); ++i) rows += partitions[i].rows();
    for (int i = 0; i < partitions.count() && !output.abandoned(); ++i) {
      if (partitions[i].empty()) continue;
      // One key may have most rows, but then they merge. So only colliding hashes do this twice.
      const bool may_split = level == 0 || !is_unsplit(partitions[i].rows(), rows);
      co_await merge(std::move(partitions[i]), level + 1, may_split);
    }
  }

  Task<> merge(RowStore partials, int level, bool may_split) {
    grouper.expect_groups(partials.rows(), grouper.holds_strings() ? partials.bytes() : 0,
                          may_split);
    Overflow overflow(context, workspace, grouper, key_count, level);
    while (!partials.empty() && !output.abandoned()) {
      std::optional<Chunk> chunk = co_await partials.take(workspace);
      co_await overflow.add(std::move(*chunk));
    }
    if (output.abandoned()) co_return;
    if (overflow.partitions()) {
      co_await overflow.finish();
      co_await merge_each(*overflow.partitions(), level);
    } else {
      co_await grouper.drain(GroupOutput::results, send);
    }
  }
};

}  // namespace

Task<> group_by(Context& context, const Aggregation& aggregation, Channel& input, Channel& output) {
  Workspace workspace = context.workspace();
  Allowance allowance(context);
  Grouper grouper(context, workspace, allowance, aggregation);
  co_await grouper.start();

  Overflow overflow(context, workspace, grouper, aggregation.key_count, 0);
  while (!output.abandoned()) {
    std::optional<Message> message = co_await input.receive();
    if (!message) break;
    co_await overflow.add(std::move(message->chunk));
  }
  if (output.abandoned()) co_return;

  const ChunkSink send = sink_into(output);
  if (!overflow.partitions()) {
    allowance.settle(grouper.bytes());
    co_await grouper.drain(GroupOutput::results, send);
    co_return;
  }
  co_await overflow.finish();
  const Aggregation merge = merge_of(aggregation);
  Grouper merging(context, workspace, allowance, merge);
  co_await merging.start();
  Merger merger{context, workspace, merging, aggregation.key_count, output, send};
  co_await merger.merge_each(*overflow.partitions(), 0);
}

}  // namespace headrace
