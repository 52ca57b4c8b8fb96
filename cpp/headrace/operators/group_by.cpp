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
  Overflow(Context& context, Workspace& workspace, Grouper& grouper, int key_count, int level,
           bool may_bypass)
      : context_(context),
        workspace_(workspace),
        grouper_(grouper),
        key_count_(key_count),
        level_(level),
        may_bypass_(may_bypass),
        set_aside_([this](Chunk chunk) { return set_aside(std::move(chunk)); }) {}

  // The partial groups go here, and there are no partitions.
  void divert(ChunkSink sink) {
    set_aside_ = std::move(sink);
    is_diverted_ = true;
  }

  // Nothing unless the table has been emptied.
  std::optional<Partitions>& partitions() { return partitions_; }
  [[nodiscard]] bool has_bypassed() const { return has_bypassed_; }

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
    has_bypassed_ = true;
    co_await grouper_.bypass(chunk, set_aside_);
  }

  // With `more_is_ready`, the chunk may be kept until the next call, or `catch_up`.
  Task<> add_or_queue(Chunk chunk, bool more_is_ready) {
    if (!grouper_.can_queue(chunk)) {
      co_await catch_up();
      co_await add(std::move(chunk));
      co_return;
    }
    rows_in_table_ += chunk.rows;
    co_await grouper_.queue(std::move(chunk));
    if (!more_is_ready || grouper_.has_queued_enough()) co_await catch_up();
  }

  Task<> catch_up() {
    std::vector<Chunk> left_over = co_await grouper_.catch_up();
    for (const Chunk& chunk : left_over) rows_in_table_ -= chunk.rows;
    for (Chunk& chunk : left_over) co_await add(std::move(chunk));
  }

  Task<> finish() {
    co_await empty_table();
    if (partitions_) co_await partitions_->flush(workspace_);
  }

 private:
  // A table that merges hardly any rows only hashes them once more. The rows may change, though.
  Task<> empty_table() {
    if (!partitions_ && !is_diverted_) {
      partitions_.emplace(context_, first_columns(key_count_), partition_count(context_), level_);
    }
    if (may_bypass_ && grouper_.groups() * 100 >= rows_in_table_ * tuning::unreduced_percent) {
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
  bool may_bypass_;
  bool has_bypassed_ = false;
  bool is_diverted_ = false;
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

  Task<> merge_each(Overflow& overflow, int level) {
    Partitions& partitions = *overflow.partitions();
    i64 rows = 0;
    for (int i = 0; i < partitions.count(); ++i) rows += partitions[i].rows();
    for (int i = 0; i < partitions.count() && !output.abandoned(); ++i) {
      if (partitions[i].empty()) continue;
      // One key may have most rows if they bypassed the table, so this time none do. Where they
      // have been merged, only colliding hashes keep them together.
      const bool is_lopsided = is_unsplit(partitions[i].rows(), rows);
      const bool may_split = !is_lopsided || level == 0 || overflow.has_bypassed();
      co_await merge(std::move(partitions[i]), level + 1, may_split, !is_lopsided);
    }
  }

  Task<> merge(RowStore partials, int level, bool may_split, bool may_bypass) {
    grouper.expect_groups(partials.rows(), grouper.holds_strings() ? partials.bytes() : 0,
                          may_split);
    Overflow overflow(context, workspace, grouper, key_count, level, may_bypass);
    while (!partials.empty() && !output.abandoned()) {
      std::optional<Chunk> chunk = co_await partials.take(workspace);
      co_await overflow.add(std::move(*chunk));
    }
    if (output.abandoned()) co_return;
    if (overflow.partitions()) {
      co_await overflow.finish();
      co_await merge_each(overflow, level);
    } else {
      co_await grouper.drain(GroupOutput::results, send);
    }
  }
};

// It stops early if there is an output, and that is abandoned.
Task<> add_input(Overflow& overflow, Channel& input, const Channel* output) {
  for (i64 received = 0; output == nullptr || !output->abandoned();) {
    std::optional<Message> message = co_await input.receive();
    if (!message) break;
    received += message->chunk.rows;
    const bool more_is_ready = input.rows_sent() > received;
    co_await overflow.add_or_queue(std::move(message->chunk), more_is_ready);
  }
  co_await overflow.catch_up();
}

}  // namespace

Task<> group_by(Context& context, const Aggregation& aggregation, Channel& input, Channel& output) {
  Workspace workspace = context.workspace();
  Allowance allowance(context);
  Grouper grouper(context, workspace, allowance, aggregation);
  co_await grouper.start();

  Overflow overflow(context, workspace, grouper, aggregation.key_count, 0, true);
  co_await add_input(overflow, input, &output);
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
  co_await merger.merge_each(overflow, 0);
}

Task<> group_partially(Context& context, const Aggregation& aggregation, Channel& input,
                       const ChunkSink& sink) {
  Workspace workspace = context.workspace();
  Allowance allowance(context);
  Grouper grouper(context, workspace, allowance, aggregation);
  co_await grouper.start();
  Overflow overflow(context, workspace, grouper, aggregation.key_count, 0, true);
  overflow.divert(sink);
  co_await add_input(overflow, input, nullptr);
  allowance.settle(grouper.bytes());
  if (aggregation.key_count > 0 || grouper.has_rows()) co_await overflow.finish();
}

}  // namespace headrace
