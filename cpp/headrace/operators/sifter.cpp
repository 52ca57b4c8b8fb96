#include "headrace/operators/sifter.hpp"

#include <algorithm>
#include <utility>

#include "headrace/compute/key_columns.hpp"
#include "headrace/operators/steps.hpp"
#include "headrace/operators/tuning.hpp"

namespace headrace {

Sifter::Sifter(Context& context, bool ordered)
    : context_(context),
      output_(context, tuning::sifted_chunks, ordered),
      changed_(context.runtime()) {
  context.on_failure([this] { close(); });
}

void Sifter::expect_filter() {
  const std::lock_guard lock(mutex_);
  ++expected_;
}

void Sifter::stop_expecting_filter() {
  const std::lock_guard lock(mutex_);
  if (--expected_ == 0) changed_.notify_all();
}

void Sifter::add(Entry entry) {
  const std::lock_guard lock(mutex_);
  if (has_ended_) return;
  entries_.push_back(std::move(entry));
  rest_ = rest_left_ = 0;
}

void Sifter::close() {
  const std::lock_guard lock(mutex_);
  has_ended_ = true;
  entries_.clear();
  changed_.notify_all();
}

Task<> Sifter::run(Channel& input) {
  co_await wait_for_filters();
  const std::function<Task<>()> worker = [this, &input] { return sift_chunks(input); };
  co_await run_workers(context_, tuning::sift_workers, worker);
  close();
  output_.close();
}

Task<> Sifter::wait_for_filters() {
  std::unique_lock lock(mutex_);
  while (expected_ > 0 && !has_ended_) co_await changed_.wait(lock);
}

Task<> Sifter::sift_chunks(Channel& input) {
  std::optional<Workspace> workspace;
  for (;;) {
    std::optional<Message> message = co_await input.receive();
    if (!message) break;
    Chunk chunk = std::exchange(message->chunk, {});
    if (const std::vector<Entry> entries = choose(chunk); !entries.empty()) {
      if (!workspace) workspace.emplace(context_.workspace());
      chunk = co_await sift(*workspace, std::move(chunk), entries);
    }
    const bool wanted = co_await output_.send(message->sequence, std::move(chunk));
    if (!wanted) input.abandon();
  }
}

Task<Chunk> Sifter::sift(Workspace& workspace, Chunk chunk, const std::vector<Entry>& entries) {
  const i64 rows = chunk.rows;
  co_await context_.reserve(workspace,
                            MarkedRows::reservation(rows) + KeptRows::reservation(chunk));
  KeyTests tests;
  for (const Entry& entry : entries) {
    tests.add(entry.filter->set(), key_column(chunk.columns.at(entry.column)));
  }
  const MarkedRows marked = mark_passing_rows(workspace, rows, tests);
  KeptRows kept(workspace, marked, std::move(chunk));
  workspace.release_reservation();
  const i64 count = co_await context_.read<i64>(workspace, marked.count());
  learn(rows, count);
  context_.counters().rows_dropped_by_join_filters += static_cast<u64>(rows - count);
  co_return std::move(kept).take(count);
}

// The filters that may reject some of these rows, the most promising first.
std::vector<Sifter::Entry> Sifter::choose(const Chunk& chunk) {
  const std::lock_guard lock(mutex_);
  if (rest_left_ > 0) {
    --rest_left_;
    return {};
  }
  std::vector<Entry> chosen = entries_;
  std::erase_if(chosen, [&](const Entry& entry) {
    return entry.filter->passes_all(chunk.columns.at(entry.column));
  });
  if (std::ranges::all_of(chosen, &Entry::is_tested_next)) return {};
  std::ranges::sort(chosen, {}, [&](const Entry& entry) {
    return entry.filter->likely_share(chunk.columns[entry.column]);
  });
  return chosen;
}

void Sifter::learn(i64 rows, i64 kept) {
  const std::lock_guard lock(mutex_);
  const bool has_paid = (rows - kept) * tuning::worthwhile_rejection >= rows;
  rest_left_ = rest_ = has_paid ? 0 : std::min((2 * rest_) + 1, tuning::longest_filter_rest);
}

}  // namespace headrace
