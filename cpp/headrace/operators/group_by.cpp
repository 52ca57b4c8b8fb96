#include "headrace/operators/group_by.hpp"

#include <algorithm>
#include <functional>
#include <numeric>
#include <utility>

#include "headrace/compute/group_table.hpp"
#include "headrace/compute/partial_aggregation.hpp"
#include "headrace/operators/partitions.hpp"
#include "headrace/operators/steps.hpp"

namespace headrace {
namespace {

constexpr int partition_count = 16;
constexpr std::size_t unlimited = ~std::size_t{0};

// Takes a chunk of groups, and says whether more are wanted.
using GroupSink = std::function<Task<bool>(Chunk)>;

// One table, filled a chunk at a time. Past `most_bytes` it grows only to finish a chunk.
class Grouper {
 public:
  Grouper(Context& context, Workspace& workspace, const Aggregation& aggregation,
          std::size_t most_bytes)
      : context_(context),
        workspace_(workspace),
        aggregation_(aggregation),
        table_(aggregation, context.settings().hash_mask),
        most_bytes_(most_bytes),
        next_capacity_(
            table_.first_capacity(std::min(context.settings().chunk_bytes, most_bytes))) {}

  Task<> start() {
    const Module* module = co_await context_.compile(table_.code().source);
    table_.prepare(workspace_, *module);
    co_await resize(next_capacity_);
  }

  Task<> add(const Chunk& chunk) {
    if (table_.capacity() == 0) co_await resize(next_capacity_);
    co_await accumulate(chunk);
    if (table_.needs_settling(status_)) co_await settle(chunk);
    if (table_.has_wasteful_heaps()) co_await compact_heaps();
    table_.end_chunk(chunk);
  }

  [[nodiscard]] bool is_full() const {
    return status_.groups > 0 && !fits(table_.next_capacity(status_));
  }

  // Gives the groups away in chunks, and frees the table.
  Task<> drain(GroupOutput output, const GroupSink& sink) {
    if (table_.capacity() == 0) co_return;
    if (output == GroupOutput::partials && !partials_) partials_.emplace(aggregation_, output);
    const GroupCode& code = output == GroupOutput::partials ? *partials_ : table_.code();
    const Module* module = co_await context_.compile(code.source);

    const Buffer slots = co_await list_groups();
    const std::size_t step =
        rows_per_chunk(context_, row_bytes_of(code.output_types)) * sizeof(u32);
    bool wanted = true;
    for (std::size_t start = 0; start < slots.size() && wanted; start += step) {
      const Buffer part = slots.slice(start, std::min(step, slots.size() - start));
      const auto rows = static_cast<i64>(part.size() / sizeof(u32));
      co_await context_.reserve(workspace_, columns_reservation(code.output_types, rows));
      Chunk chunk = table_.emit(workspace_, part, code, *module);
      const GroupStatus status = co_await context_.read<GroupStatus>(workspace_, table_.status());
      table_.check_results(status);
      wanted = co_await sink(std::move(chunk));
    }
    clear();
  }

 private:
  [[nodiscard]] bool fits(u64 capacity) const {
    return table_.reservation(capacity) + table_.heap_bytes() <= most_bytes_;
  }

  // The next groups are likely to be as many, so their table starts about as large.
  void clear() {
    const u64 least = table_.first_capacity(0);
    next_capacity_ = table_.capacity();
    while (next_capacity_ > least && !fits(next_capacity_)) {
      next_capacity_ = std::max(next_capacity_ / 2, least);
    }
    table_.clear(workspace_);
    status_ = {};
  }

  Task<> resize(u64 capacity) {
    co_await context_.reserve(workspace_, table_.reservation(capacity));
    table_.resize(workspace_, capacity);
  }

  Task<> accumulate(const Chunk& chunk) {
    co_await context_.reserve(workspace_, reserved_size(chunk.rows));
    const Buffer deferred = workspace_.allocate(chunk.rows);
    for (bool retry = false;; retry = true) {
      table_.accumulate(workspace_, chunk, deferred, retry);
      status_ = co_await context_.read<GroupStatus>(workspace_, table_.status());
      table_.check_rows(status_);
      const bool is_done = status_.deferred_rows == 0;
      const u64 capacity = table_.next_capacity(status_);
      if (capacity != table_.capacity() && (!is_done || fits(capacity))) {
        co_await resize(capacity);
      } else if (!is_done) {
        table_.probe_further();
      }
      if (is_done) break;
    }
  }

  Task<u64> reserve_heap(const StringPlan& plan) {
    u64 words = 0;
    if (!plan.heap_words.empty()) words = co_await context_.read<u64>(workspace_, plan.heap_words);
    co_await context_.reserve(workspace_, reserved_size((words + 1) * sizeof(u64)));
    co_return words;
  }

  Task<> settle(const Chunk& chunk) {
    co_await context_.reserve(workspace_, table_.settling_reservation(chunk.rows));
    const StringPlan plan = table_.plan_settling(workspace_, chunk);
    const u64 words = co_await reserve_heap(plan);
    table_.settle(workspace_, chunk, plan, words);
    co_await context_.finish(workspace_);
  }

  Task<> compact_heaps() {
    co_await context_.reserve(workspace_, table_.compacting_reservation());
    const StringPlan plan = table_.plan_compacting(workspace_);
    const u64 words = co_await reserve_heap(plan);
    table_.compact_heaps(workspace_, plan, words);
  }

  Task<Buffer> list_groups() {
    const auto capacity = static_cast<i64>(table_.capacity());
    co_await context_.reserve(
        workspace_, reserved_size(capacity) +
                        selection_reservation(capacity, static_cast<i64>(status_.groups)));
    co_return table_.list_groups(workspace_, status_.groups);
  }

  Context& context_;
  Workspace& workspace_;
  const Aggregation& aggregation_;
  GroupTable table_;
  std::optional<GroupCode> partials_;
  std::size_t most_bytes_;
  u64 next_capacity_;  // For when the table has been freed.
  GroupStatus status_{};
};

Task<bool> set_aside(Partitions& partitions, Workspace& workspace, Chunk chunk) {
  co_await partitions.add(workspace, std::move(chunk));
  co_return true;
}

Task<> merge_partitions(Context& context, Workspace& workspace, const Aggregation& aggregation,
                        Partitions& partitions, const Channel& output, const GroupSink& send) {
  const Aggregation merge = merge_of(aggregation);
  Grouper grouper(context, workspace, merge, unlimited);
  co_await grouper.start();
  for (int partition = 0; partition < partitions.count() && !output.abandoned(); ++partition) {
    std::vector<Chunk> pieces = partitions.take(workspace, partition);
    for (Chunk& piece : pieces) {
      co_await grouper.add(piece);
      piece = {};
    }
    co_await grouper.drain(GroupOutput::results, send);
  }
}

std::vector<int> key_positions(const Aggregation& aggregation) {
  std::vector<int> keys(aggregation.key_count);
  std::iota(keys.begin(), keys.end(), 0);
  return keys;
}

}  // namespace

Task<> group_by(Context& context, const Aggregation& aggregation, Channel& input, Channel& output) {
  Workspace workspace = context.workspace();
  Grouper grouper(context, workspace, aggregation,
                  aggregation.key_count > 0 ? context.settings().partition_bytes : unlimited);
  co_await grouper.start();

  Partitions partitions(context, key_positions(aggregation), partition_count);
  const GroupSink keep = [&](Chunk chunk) {
    return set_aside(partitions, workspace, std::move(chunk));
  };
  bool is_partitioned = false;
  while (!output.abandoned()) {
    std::optional<Message> message = co_await input.receive();
    if (!message) break;
    co_await grouper.add(message->chunk);
    message.reset();
    if (!grouper.is_full()) continue;
    is_partitioned = true;
    co_await grouper.drain(GroupOutput::partials, keep);
  }
  if (output.abandoned()) co_return;

  u64 sequence = 0;
  const GroupSink send = [&](Chunk chunk) { return output.send(sequence++, std::move(chunk)); };
  if (is_partitioned) {
    co_await grouper.drain(GroupOutput::partials, keep);
    co_await merge_partitions(context, workspace, aggregation, partitions, output, send);
  } else {
    co_await grouper.drain(GroupOutput::results, send);
  }
}

}  // namespace headrace
