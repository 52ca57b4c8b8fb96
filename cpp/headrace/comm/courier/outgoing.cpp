#include <algorithm>
#include <utility>
#include <vector>

#include "headrace/comm/courier/transfers.hpp"

namespace headrace::comm {

void Route::copy(Stream& stream, const Payload& to, const Payload& from,
                 std::function<void(std::exception_ptr)> done) const {
  const CopyKind kind = to.place == from.place    ? CopyKind::on_device
                        : to.place == Place::host ? CopyKind::to_host
                                                  : CopyKind::to_device;
  stream.copy(to.buffer.data(), from.buffer.data(), from.buffer.size(), kind);
  Runtime::of(device).watch(stream.mark(),
                            [errands = errands, done = std::move(done)](std::exception_ptr error) {
                              errands->post([done, error = std::move(error)] { done(error); });
                            });
}

Outgoing::Outgoing(Route route, std::atomic<double>& link_rate)
    : route_(std::move(route)),
      slots_(route_.device, route_.is_direct ? Place::device : Place::host),
      stream_(route_.device.lease_stream()),
      link_rate_(link_rate) {}

std::size_t Outgoing::piece_bytes(Place place) const {
  return place == Place::device ? slots_.piece_bytes() : tuning::host_piece_bytes;
}

u64 Outgoing::offer(u64 query, int peer, Payload payload, std::shared_ptr<Completion> completion) {
  offers_.emplace(next_ticket_, Offer{query, peer, std::move(payload), std::move(completion)});
  return next_ticket_++;
}

void Outgoing::on_pull(Reader& reader) {
  const auto pull = reader.take<Pull>();
  reader.finish();
  reader.require(pull.tag > 0 && pull.tag < (1U << 15) && pull.bytes > 0, "it pulls no piece");
  if (const auto found = offers_.find(pull.ticket); found != offers_.end()) {
    const Offer& offer = found->second;
    const std::size_t size = offer.payload.buffer.size();
    reader.require(offer.peer == reader.source() && pull.offset <= size &&
                       pull.bytes <= size - pull.offset &&
                       pull.bytes <= piece_bytes(offer.payload.place),
                   "it pulls what was not offered");
  }
  wishes_.push_back({reader.source(), pull});
  serve_wishes();
}

void Outgoing::on_release(Reader& reader) {
  const auto ticket = reader.take<u64>();
  const bool has_moved = reader.take_flag();
  reader.finish();
  const auto found = offers_.find(ticket);
  if (found == offers_.end()) return;
  reader.require(found->second.peer == reader.source(), "it releases what was not offered");
  found->second.has_ended = true;
  found->second.has_moved = has_moved;
  settle(ticket);
}

void Outgoing::withdraw(const TransferFilter& is_meant) {
  std::vector<u64> tickets;
  for (auto& [ticket, offer] : offers_) {
    if (!is_meant(offer.query, offer.peer)) continue;
    offer.has_ended = true;
    tickets.push_back(ticket);
  }
  for (const u64 ticket : tickets) settle(ticket);
}

bool Outgoing::waits_for(int peer) const {
  return std::ranges::any_of(offers_,
                             [peer](const auto& entry) { return entry.second.peer == peer; });
}

void Outgoing::serve_wishes() {
  while (!wishes_.empty() && slots_.any_free()) {
    const Wish wish = wishes_.front();
    wishes_.pop_front();
    serve(wish, slots_.take());
  }
}

void Outgoing::serve(const Wish& wish, u32 slot) {
  const Payload nothing{{}, Place::host};
  const auto found = offers_.find(wish.pull.ticket);
  if (found == offers_.end() || found->second.has_ended) {
    send(wish, slot, nothing, false);
    return;
  }
  Offer& offer = found->second;
  ++offer.pieces;
  Payload piece{offer.payload.buffer.slice(wish.pull.offset, wish.pull.bytes), offer.payload.place};
  if (piece.place == Place::host) {
    send(wish, slot, std::move(piece), true);
    return;
  }
  const auto copied = [this, wish, slot, nothing](const std::exception_ptr& error) {
    end_piece(wish.pull.ticket, error);
    send(wish, slot, error ? nothing : slots_.memory(slot, wish.pull.bytes), false);
  };
  try {
    route_.copy(*stream_, slots_.memory(slot, wish.pull.bytes), piece, copied);
  } catch (const Error&) {
    piece = {};
    copied(std::current_exception());
  }
}

void Outgoing::send(const Wish& wish, u32 slot, Payload piece, bool reads_payload) {
  const std::size_t bytes = piece.buffer.size();
  time_link(1, bytes);
  route_.transport.send(wish.peer, wish.pull.tag, std::move(piece),
                        [=, this](const Transport::Outcome& outcome) {
                          time_link(-1, bytes);
                          if (!outcome.problem.empty()) {
                            slots_.forget_memory(slot);
                            route_.links.lose(wish.peer, outcome.problem);
                          }
                          if (reads_payload) end_piece(wish.pull.ticket, nullptr);
                          slots_.give_back(slot);
                          serve_wishes();
                        });
}

void Outgoing::end_piece(u64 ticket, std::exception_ptr error) {
  Offer& offer = offers_.at(ticket);
  --offer.pieces;
  if (error) {
    offer.error = std::move(error);
    offer.has_ended = true;
  }
  settle(ticket);
}

void Outgoing::settle(u64 ticket) {
  if (const Offer& offer = offers_.at(ticket); !offer.has_ended || offer.pieces > 0) return;
  Offer offer = std::move(offers_.extract(ticket).mapped());
  offer.payload = {};
  offer.completion->set(offer.has_moved, offer.error);
}

void Outgoing::time_link(int step, std::size_t bytes) {
  if (bytes < tuning::least_timed_bytes) return;
  const Clock::time_point now = Clock::now();
  const std::chrono::duration<double> elapsed = now - std::exchange(last_change_, now);
  if (timed_pieces_ > 0) timed_seconds_ += elapsed.count();
  timed_pieces_ += step;
  if (step < 0) timed_bytes_ += bytes;
  if (timed_bytes_ < tuning::bytes_per_link_rate) return;
  link_rate_ = timed_bytes_ / timed_seconds_;
  timed_bytes_ /= 2;
  timed_seconds_ /= 2;
}

}  // namespace headrace::comm
