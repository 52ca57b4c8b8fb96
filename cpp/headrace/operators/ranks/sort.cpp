// Each rank sorts one range between sampled keys. It gets the rows in the order of their ranks, so
// the sort stays stable.
#include <algorithm>
#include <utility>

#include "headrace/operators/ranks/exchange.hpp"
#include "headrace/operators/ranks/held_rows.hpp"
#include "headrace/operators/ranks/key_sample.hpp"
#include "headrace/operators/ranks/operators.hpp"
#include "headrace/operators/ranks/tuning.hpp"
#include "headrace/operators/sampling.hpp"
#include "headrace/operators/sorter.hpp"

namespace headrace {
namespace {

class RankSorter {
 public:
  RankSorter(Peers& peers, std::vector<SortKey> keys, std::optional<i64> limit,
             std::optional<std::size_t> run_keys)
      : peers_(peers),
        context_(peers.context()),
        workspace_(context_.workspace()),
        keys_(std::move(keys)),
        range_keys_(keys_.begin(), keys_.begin() + run_keys.value_or(keys_.size())),
        splits_ties_(!run_keys),
        limit_(limit),
        rows_(context_) {}

  Task<> run(Channel& input, Channel& output) {
    if (limit_) {
      co_await keep_best(input);
    } else {
      JoinInput all(context_, &input);
      co_await hold_all(context_, all);
      rows_ = std::move(all.stored());
    }
    std::vector<comm::Delivery> own = co_await exchange_rows();
    if (limit_ == 0) co_return;
    Sorter sorter(context_, keys_, limit_);
    for (comm::Delivery& delivery : own) {
      if (output.abandoned()) co_return;
      Chunk chunk = co_await delivery.chunk.take(workspace_);
      workspace_.release_reservation();
      co_await sorter.add(std::move(chunk));
    }
    const ChunkSink send = sink_into(output);
    co_await sorter.drain(send);
  }

 private:
  Task<> keep_best(Channel& input) {
    Sorter sorter(context_, keys_, limit_);
    for (;;) {
      std::optional<Message> message = co_await input.receive();
      if (!message) break;
      co_await sorter.add(std::move(message->chunk));
    }
    const ChunkSink sink = [this](Chunk chunk) { return keep(std::move(chunk)); };
    co_await sorter.drain(sink);
  }

  Task<bool> keep(Chunk chunk) {
    co_await rows_.keep(workspace_, std::move(chunk));
    workspace_.release_reservation();
    co_return true;
  }

  // Also lowers the limit by the rows that earlier ranks have.
  Task<std::vector<comm::Delivery>> exchange_rows() {
    enum Item : u8 { rows, bytes, chunk_bytes };
    std::vector<i64> sizes{rows_.rows(), static_cast<i64>(rows_.bytes()),
                           static_cast<i64>(context_.settings().chunk_bytes)};
    const Census census = co_await peers_.all_gather(std::move(sizes));
    const bool is_spread =
        !range_keys_.empty() &&
        std::cmp_greater(census.sum(bytes), census.least(chunk_bytes) / tuning::few_bytes_divisor);
    peers_.note_distribution(is_spread ? "ranges" : "gather");
    if (is_spread) co_await choose_ranges(census.sum(rows));

    Exchange exchange(peers_);
    while (!rows_.empty()) {
      std::optional<Chunk> chunk = co_await rows_.take(workspace_);
      if (is_spread) {
        co_await send_by_range(exchange, std::move(*chunk));
      } else {
        co_await exchange.send(workspace_, 0, std::move(*chunk));
      }
    }
    workspace_.release_reservation();
    exchange.finish();
    std::vector<comm::Delivery> own = co_await exchange.wait_for_all();
    if (limit_ && is_spread) {
      sizes.assign(1, 0);
      for (const comm::Delivery& delivery : own) sizes[rows] += delivery.chunk.rows();
      const Census ranges = co_await peers_.all_gather(std::move(sizes));
      limit_ = std::max<i64>(*limit_ - ranges.sum_before(peers_.rank(), rows), 0);
    }
    co_return own;
  }

  // Rows that tie with n equal bounds may go to any of n + 1 ranks, as long as those of a later
  // rank never go to an earlier one. So a key that most rows have is spread too.
  Task<> choose_ranges(i64 total) {
    const Chunk sample = co_await sample_all_ranks(peers_, workspace_, rows_, total, range_keys_,
                                                   tuning::sort_places_per_rank);
    bounds_ = co_await even_bounds(context_, workspace_, sample, range_keys_, peers_.count() - 1);
    const std::vector<SortKey> own_keys = keys_of_sample(range_keys_);
    const SplitChunk ties =
        co_await split_by_range(context_, workspace_, bounds_, own_keys, bounds_);
    int rank = 0;
    for (std::size_t part = 0; part < ties.ends.size(); ++part) {
      const i64 equal_bounds = splits_ties_ ? ties.parts(part, part).rows : 0;
      const i64 further = peers_.rank() * (equal_bounds + 1) / peers_.count();
      rank = std::max(rank, static_cast<int>((part / 2) + further));
      rank_of_part_.push_back(rank);
    }
  }

  Task<> send_by_range(Exchange& exchange, Chunk chunk) {
    for (const Chunk& slice : short_slices(context_, chunk)) {
      const SplitChunk split =
          co_await split_by_range(context_, workspace_, slice, range_keys_, bounds_);
      std::vector<comm::Piece> pieces;
      for (std::size_t first = 0, last = 0; last < rank_of_part_.size(); ++last) {
        const int rank = rank_of_part_[last];
        if (last + 1 < rank_of_part_.size() && rank_of_part_[last + 1] == rank) continue;
        pieces.push_back({rank, split.parts(std::exchange(first, last + 1), last)});
      }
      co_await exchange.send(workspace_, std::move(pieces));
    }
  }

  Peers& peers_;
  Context& context_;
  Workspace workspace_;
  std::vector<SortKey> keys_;
  std::vector<SortKey> range_keys_;
  bool splits_ties_;
  std::optional<i64> limit_;
  RowStore rows_;
  Chunk bounds_;
  std::vector<int> rank_of_part_;
};

}  // namespace

Task<> sort_on_ranks(Peers& peers, std::vector<SortKey> keys, std::optional<i64> limit,
                     std::optional<std::size_t> run_keys, Channel& input, Channel& output) {
  if (limit == 0) co_return;
  RankSorter sorter(peers, std::move(keys), limit, run_keys);
  co_await sorter.run(input, output);
}

}  // namespace headrace
