// The operators that go by a row's position. Each rank holds its rows until it knows how many the
// others have.
#include <algorithm>
#include <deque>
#include <utility>

#include "headrace/operators/ranks/exchange.hpp"
#include "headrace/operators/ranks/held_rows.hpp"
#include "headrace/operators/ranks/operators.hpp"
#include "headrace/operators/row_index.hpp"

namespace headrace {
namespace {

// Rank r has the positions from entry r up to entry r + 1.
using Cuts = std::vector<i64>;

Cuts cuts_of(const Census& heights, std::size_t input) {
  Cuts cuts{0};
  for (const std::vector<i64>& rows : heights.by_rank) cuts.push_back(cuts.back() + rows[input]);
  return cuts;
}

// Some inputs that are held whole, and the tasks that move their rows to other ranks.
class Aligner {
 public:
  explicit Aligner(Peers& peers) : peers_(peers), context_(peers.context()) {}

  JoinInput& add(Channel& input) { return inputs_.emplace_back(context_, &input); }

  Task<Census> count_rows() {
    std::vector<i64> rows;
    for (const JoinInput& input : inputs_) rows.push_back(input.collected_rows());
    return peers_.all_gather(std::move(rows));
  }

  // The channel that will have this rank's rows once they lie as `wanted` says, counting from
  // `first`. They now lie as `given` says.
  Channel& align(std::size_t input, const Cuts& given, Cuts wanted, i64 first = 0) {
    for (i64& cut : wanted) cut = std::clamp<i64>(cut - first, 0, given.back());
    Channel& aligned = peers_.make_channel();
    if (wanted == given) {
      tasks_.push_back(pass_on(context_, inputs_[input], aligned));
    } else {
      peers_.note_distribution("align");
      tasks_.push_back(move_rows(inputs_[input], exchanges_.emplace_back(peers_),
                                 given[peers_.rank()], std::move(wanted), aligned));
    }
    return aligned;
  }

  Channel& give_to_all(std::size_t input) {
    Channel& copied = peers_.make_channel();
    tasks_.push_back(copy_rows(inputs_[input], exchanges_.emplace_back(peers_), copied));
    return copied;
  }

  Task<> run(Task<> operation, std::vector<Channel*> inputs) {
    peers_.note_distribution("count");
    tasks_.push_back(run_between(std::move(operation), std::move(inputs)));
    return context_.run_all(std::move(tasks_));
  }

 private:
  Task<> move_rows(JoinInput& input, Exchange& exchange, i64 position, Cuts cuts, Channel& output) {
    std::vector<Positions> wanted;
    for (std::size_t rank = 0; rank + 1 < cuts.size(); ++rank)
      wanted.push_back({cuts[rank], cuts[rank + 1]});
    Workspace workspace = context_.workspace();
    for (;;) {
      const std::optional<Chunk> chunk = co_await input.next(workspace);
      if (!chunk) break;
      co_await exchange.send_by_position(workspace, *chunk, position, wanted);
      position += chunk->rows;
    }
    workspace.release_reservation();
    exchange.finish();
    co_await exchange.deliver(output, true);
  }

  Task<> copy_rows(JoinInput& input, Exchange& exchange, Channel& output) {
    co_await broadcast_rows(context_, input, exchange);
    co_await exchange.deliver(output, true);
  }

  Peers& peers_;
  Context& context_;
  std::deque<JoinInput> inputs_;
  std::deque<Exchange> exchanges_;
  std::vector<Task<>> tasks_;
};

}  // namespace

// No rank needs more of its rows than the range would take if they were the only ones.
Task<> slice_on_ranks(Peers& peers, RowSlice range, Channel& input, Channel& output) {
  if (range.length == 0) co_return;
  peers.note_distribution("count");
  Context& context = peers.context();
  const bool is_from_end = range.offset < 0;
  std::deque<Spillable> held;
  i64 seen = 0;
  i64 dropped = 0;
  while (is_from_end || seen < i128{range.offset} + range.length) {
    std::optional<Message> message = co_await input.receive();
    if (!message) break;
    seen += message->chunk.rows;
    held.emplace_back(context, std::move(message->chunk));
    for (; is_from_end && seen + range.offset >= dropped + held.front().rows(); held.pop_front()) {
      dropped += held.front().rows();
    }
  }
  input.abandon();
  std::vector<i64> rows{seen};
  const Census census = co_await peers.all_gather(std::move(rows));

  i128 offset = i128{range.offset} + (is_from_end ? census.sum(0) : 0) -
                census.sum_before(peers.rank(), 0) - dropped;
  Workspace workspace = context.workspace();
  for (u64 sequence = 0; !held.empty() && !output.abandoned(); held.pop_front()) {
    const i64 size = held.front().rows();
    const auto begin = static_cast<i64>(std::clamp<i128>(offset, 0, size));
    const auto end = static_cast<i64>(std::clamp<i128>(offset + range.length, begin, size));
    offset -= size;
    if (begin == end) continue;
    Chunk chunk = co_await held.front().take(workspace);
    chunk = chunk.slice(begin, end - begin);
    co_await output.send(sequence++, std::move(chunk));
  }
}

Task<> row_index_on_ranks(Peers& peers, Channel& input, Channel& output) {
  peers.note_distribution("count");
  Context& context = peers.context();
  JoinInput held(context, &input);
  co_await hold_all(context, held);
  std::vector<i64> rows{held.collected_rows()};
  const Census census = co_await peers.all_gather(std::move(rows));
  Channel& plain = peers.make_channel();
  std::vector<Task<>> parts;
  parts.push_back(pass_on(context, held, plain));
  parts.push_back(
      run_between(row_index(context, plain, output, census.sum_before(peers.rank(), 0)), {&plain}));
  co_await context.run_all(std::move(parts));
}

Task<> row_index_on_ranks(Peers& peers, i64 own_rows, Channel& input, Channel& output) {
  peers.note_distribution("count");
  std::vector<i64> rows{own_rows};
  const Census census = co_await peers.all_gather(std::move(rows));
  co_await row_index(peers.context(), input, output, census.sum_before(peers.rank(), 0));
  if (input.rows_sent() != own_rows && !output.abandoned()) {
    fail(ErrorKind::io, "a file changed while its rows were being numbered");
  }
}

// Each rank ends with an equal share of the whole.
Task<> concat_on_ranks(Peers& peers, std::vector<StartInput> inputs, Channel& output) {
  Aligner aligner(peers);
  for (const StartInput& start : inputs) {
    JoinInput& input = aligner.add(start());
    co_await hold_all(peers.context(), input);
  }
  const Census heights = co_await aligner.count_rows();
  i128 total = 0;
  for (std::size_t i = 0; i < inputs.size(); ++i) total += heights.sum(i);
  Cuts even;
  for (int rank = 0; rank <= peers.count(); ++rank) {
    even.push_back(static_cast<i64>(total * rank / peers.count()));
  }
  std::vector<Channel*> channels;
  i64 first = 0;
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    Channel* aligned = channels.emplace_back(&aligner.align(i, cuts_of(heights, i), even, first));
    inputs[i] = [aligned]() -> Channel& { return *aligned; };
    first += heights.sum(i);
  }
  Task<> all = aligner.run(concat(std::move(inputs), output), std::move(channels));
  co_await all;
}

// The tallest input stays where it is, and the others move to it.
Task<> horizontal_concat_on_ranks(Peers& peers, std::vector<TypedInput> inputs, bool broadcasts,
                                  const std::optional<Failure>& if_heights_differ,
                                  Channel& output) {
  Context& context = peers.context();
  Aligner aligner(peers);
  std::vector<Task<>> holders;
  holders.reserve(inputs.size());
  for (const TypedInput& input : inputs) {
    holders.push_back(hold_all(context, aligner.add(*input.channel)));
  }
  co_await context.run_all(std::move(holders));
  const Census heights = co_await aligner.count_rows();

  const std::vector<int> all = first_columns(inputs.size());
  broadcasts = broadcasts && std::ranges::any_of(all, [&](int i) { return heights.sum(i) != 1; });
  const auto height_of = [&](int i) {
    return broadcasts && heights.sum(i) == 1 ? -1 : heights.sum(i);
  };
  const Cuts tallest = cuts_of(heights, std::ranges::max(all, {}, height_of));
  std::vector<Channel*> channels;
  for (const int i : all) {
    TypedInput& input = inputs[i];
    input.repeats = height_of(i) < 0;
    // Inputs are cut short only once no rank wants the rows, and their heights then mean nothing.
    if (if_heights_differ && !input.repeats && height_of(i) < tallest.back() &&
        !output.abandoned()) {
      throw Error(if_heights_differ->kind, if_heights_differ->message);
    }
    input.channel =
        input.repeats ? &aligner.give_to_all(i) : &aligner.align(i, cuts_of(heights, i), tallest);
    channels.push_back(input.channel);
  }
  Task<> side_by_side =
      aligner.run(horizontal_concat(context, std::move(inputs), false, if_heights_differ, output),
                  std::move(channels));
  co_await side_by_side;
}

}  // namespace headrace
