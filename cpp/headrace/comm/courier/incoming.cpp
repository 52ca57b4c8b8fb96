#include <algorithm>
#include <utility>

#include "headrace/comm/courier/transfers.hpp"

namespace headrace::comm {
namespace {

bool is_staged(const Payload& target) { return target.place == Place::device; }

}  // namespace

Incoming::Incoming(Route route, Tell tell)
    : route_(std::move(route)),
      tell_(std::move(tell)),
      slots_(route_.device, route_.is_direct ? Place::device : Place::host),
      stream_(route_.device.lease_stream()) {}

void Incoming::fetch(u64 query, const Letter& letter, Payload target,
                     std::shared_ptr<Completion> completion) {
  const std::size_t piece_bytes = std::min(
      letter.piece_bytes, is_staged(target) ? slots_.piece_bytes() : tuning::device_piece_bytes);
  fetches_.push_back(
      {query, letter.source, letter.ticket, piece_bytes, std::move(target), std::move(completion)});
  advance();
}

void Incoming::give_up(const TransferFilter& is_meant) {
  for (Fetch& fetch : fetches_) {
    fetch.is_broken = fetch.is_broken || is_meant(fetch.query, fetch.peer);
  }
  advance();
}

bool Incoming::waits_for(int peer) const {
  return std::ranges::any_of(fetches_, [peer](const Fetch& fetch) { return fetch.peer == peer; });
}

void Incoming::advance() {
  std::erase_if(fetches_, [this](Fetch& fetch) {
    while (fetch.wants_more() && slots_.any_free()) pull(fetch);
    if (fetch.wants_more() || fetch.pieces > 0) return false;
    tell_(fetch.query, fetch.peer, Subject::release, encode(fetch.ticket, u8{!fetch.is_broken}));
    fetch.target = {};
    fetch.completion->set(!fetch.is_broken, fetch.error);
    return true;
  });
}

void Incoming::pull(Fetch& fetch) {
  const std::size_t bytes =
      std::min(fetch.piece_bytes, fetch.target.buffer.size() - fetch.pulled_bytes);
  const u32 slot = slots_.take();
  const Pull piece{fetch.ticket, fetch.pulled_bytes, static_cast<u32>(bytes), slot};
  Payload landing{fetch.target.buffer.slice(piece.offset, bytes), fetch.target.place};
  try {
    if (is_staged(fetch.target)) landing = slots_.memory(slot, bytes);
  } catch (const Error&) {
    fetch.is_broken = true;
    fetch.error = std::current_exception();
    slots_.give_back(slot);
    return;
  }
  fetch.pulled_bytes += bytes;
  ++fetch.pieces;
  route_.transport.receive(fetch.peer, slot, std::move(landing),
                           [this, &fetch, slot, piece](const Transport::Outcome& outcome) {
                             on_piece(fetch, slot, piece, outcome);
                           });
  tell_(fetch.query, fetch.peer, Subject::pull, encode(piece));
}

void Incoming::on_piece(Fetch& fetch, u32 slot, Pull piece, const Transport::Outcome& outcome) {
  if (!outcome.problem.empty()) {
    slots_.forget_memory(slot);
    route_.links.lose(fetch.peer, outcome.problem);
  } else if (outcome.bytes != piece.bytes && outcome.bytes != 0) {
    route_.links.lose(fetch.peer, "refused a malformed piece, which ends early");
  } else {
    route_.links.note_life(fetch.peer);
  }
  fetch.is_broken = fetch.is_broken || outcome.bytes != piece.bytes;
  if (fetch.is_broken || !is_staged(fetch.target)) {
    end_piece(fetch, slot, nullptr);
    return;
  }
  const auto copied = [this, &fetch, slot](std::exception_ptr error) {
    end_piece(fetch, slot, std::move(error));
  };
  try {
    route_.copy(*stream_, {fetch.target.buffer.slice(piece.offset, piece.bytes)},
                slots_.memory(slot, piece.bytes), copied);
  } catch (const Error&) {
    copied(std::current_exception());
  }
}

void Incoming::end_piece(Fetch& fetch, u32 slot, std::exception_ptr error) {
  if (error) {
    fetch.is_broken = true;
    fetch.error = std::move(error);
  }
  --fetch.pieces;
  slots_.give_back(slot);
  advance();
}

}  // namespace headrace::comm
