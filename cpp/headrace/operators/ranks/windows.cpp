// Running scans and shifts leave their rows where they are, and get what they need of the ranks
// beside them.
#include <algorithm>
#include <utility>

#include "headrace/operators/ranks/exchange.hpp"
#include "headrace/operators/ranks/held_rows.hpp"
#include "headrace/operators/ranks/operators.hpp"
#include "headrace/operators/running.hpp"
#include "headrace/operators/shift.hpp"
#include "headrace/operators/slice.hpp"

namespace headrace {
namespace {

// A rank's last row has the reduction of its last run, so the same scan over those rows joins them.
Running over_carries(Running operation) {
  operation.keys = first_columns(operation.keys.size());
  auto column = static_cast<int>(operation.keys.size());
  for (Running::Result& result : operation.columns) result.argument = column++;
  return operation;
}

Task<Chunk> carry_of_earlier_ranks(Peers& peers, const Running& operation, RowStore& rows) {
  Context& context = peers.context();
  Workspace workspace = context.workspace();
  Chunk own;
  for (std::size_t position = 0; peers.rank() + 1 < peers.count();) {
    std::optional<Chunk> chunk = co_await rows.read(workspace, position);
    if (!chunk) break;
    co_await scan_on(context, workspace, operation, *chunk, own);
  }
  std::vector<i64> count{own.rows};
  const Census counts = co_await peers.all_gather(std::move(count));
  const Chunk all = co_await peers.all_gather_rows(workspace, std::move(own));
  Chunk carry;
  if (const i64 before = counts.sum_before(peers.rank(), 0); before > 0) {
    Chunk earlier = all.slice(0, before);
    const Running joining = over_carries(operation);
    co_await scan_on(context, workspace, joining, earlier, carry);
  }
  co_return carry;
}

// The positions beside each rank's own whose rows it needs.
std::vector<Positions> halos_of(const Census& heights, i64 offset) {
  const i64 total = heights.sum(0);
  offset = std::clamp(offset, -total, total);
  std::vector<Positions> halos;
  i64 begin = 0;
  for (const std::vector<i64>& rows : heights.by_rank) {
    const i64 end = begin + rows[0];
    const Positions halo = offset > 0 ? Positions{std::max<i64>(begin - offset, 0), begin}
                                      : Positions{end, std::min(end - offset, total)};
    halos.push_back(begin < end ? halo : Positions{});
    begin = end;
  }
  return halos;
}

}  // namespace

Task<> running_on_ranks(Peers& peers, const Running& operation, Channel& input, Channel& output) {
  peers.note_distribution("carry");
  Context& context = peers.context();
  JoinInput held(context, &input);
  co_await hold_all(context, held);
  Chunk carry = co_await carry_of_earlier_ranks(peers, operation, held.stored());
  Channel& plain = peers.make_channel();
  std::vector<Task<>> parts;
  parts.push_back(pass_on(context, held, plain));
  parts.push_back(
      run_between(running(context, operation, plain, output, std::move(carry)), {&plain}));
  co_await context.run_all(std::move(parts));
}

// A rank shifts its rows together with their halo, which it then cuts off.
Task<> shift_on_ranks(Peers& peers, const Shift& operation, Channel& input, Channel& output) {
  peers.note_distribution("halo");
  Context& context = peers.context();
  JoinInput held(context, &input);
  co_await hold_all(context, held);
  std::vector<i64> count{held.collected_rows()};
  const Census heights = co_await peers.all_gather(std::move(count));
  const std::vector<Positions> halos = halos_of(heights, operation.offset);

  Exchange exchange(peers);
  Workspace workspace = context.workspace();
  i64 first = heights.sum_before(peers.rank(), 0);
  for (std::size_t piece = 0;;) {
    const std::optional<Chunk> chunk = co_await held.stored().read(workspace, piece);
    if (!chunk) break;
    co_await exchange.send_by_position(workspace, *chunk, first, halos);
    first += chunk->rows;
  }
  workspace.release_reservation();
  exchange.finish();

  Channel& own = peers.make_channel();
  Channel& halo = peers.make_channel();
  Channel& both = peers.make_channel();
  Channel& shifted = peers.make_channel();
  std::vector<StartInput> in_turn{[&own]() -> Channel& { return own; },
                                  [&halo]() -> Channel& { return halo; }};
  RowSlice kept{0, held.collected_rows()};
  if (operation.offset > 0) {
    std::swap(in_turn[0], in_turn[1]);
    kept.offset = halos[peers.rank()].end - halos[peers.rank()].begin;
  }
  std::vector<Task<>> parts;
  parts.push_back(pass_on(context, held, own));
  parts.push_back(exchange.deliver(halo, true));
  parts.push_back(run_between(concat(std::move(in_turn), both), {&own, &halo}, &both));
  parts.push_back(run_between(shift(context, operation, both, shifted), {&both}, &shifted));
  parts.push_back(run_between(slice(context, kept, shifted, output), {&shifted}));
  co_await context.run_all(std::move(parts));
}

}  // namespace headrace
