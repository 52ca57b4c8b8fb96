#include "headrace/comm/courier/links.hpp"

#include <algorithm>
#include <utility>

#include "headrace/comm/tuning.hpp"

namespace headrace::comm {
namespace {

// So that a flood from one side does not keep the courier from its other work.
constexpr int most_arrivals_at_once = 64;

}  // namespace

Links::Links(Transport& transport, std::chrono::milliseconds timeout, Listener listener)
    : transport_(transport),
      timeout_(timeout),
      listener_(std::move(listener)),
      peers_(transport.size()) {
  peers_[transport.rank()].is_gone = true;
}

// A failure is left to `progress`, which first delivers what the peer sent before it went.
void Links::send(int peer, Frame frame, const Bytes& body) {
  Peer& link = peers_[peer];
  if (link.is_gone || link.has_our_goodbye) return;
  link.has_our_goodbye = frame == Frame::goodbye;
  const auto message = std::make_shared<Bytes>(encode(protocol, link.sent++, frame) + body);
  transport_.send(peer, 0, Payload::of(message), [this, peer](const Transport::Outcome& outcome) {
    if (!outcome.problem.empty()) peers_[peer].problem = outcome.problem;
  });
}

bool Links::progress(Clock::time_point now) {
  bool is_busy = transport_.progress();
  for (int count = 0; count < most_arrivals_at_once; ++count) {
    const std::optional<Transport::Arrival> arrival = transport_.probe();
    if (!arrival) break;
    receive(*arrival);
    is_busy = true;
  }
  for (int peer = 0; !is_busy && peer < transport_.size(); ++peer) {
    if (peers_[peer].is_gone) continue;
    const std::string problem = transport_.fault(peer).value_or(peers_[peer].problem);
    if (!problem.empty()) lose(peer, problem);
  }
  if (now >= next_beat_) {
    next_beat_ = now + std::chrono::microseconds(timeout_) / tuning::heartbeats_per_timeout;
    beat();
  }
  return is_busy;
}

// Silence is counted in beats, so a rank that was itself held up does not blame the others.
void Links::beat() {
  for (int peer = 0; peer < transport_.size(); ++peer) {
    if (peers_[peer].is_gone) continue;
    if (++peers_[peer].silent_beats > tuning::heartbeats_per_timeout) {
      lose(peer, join_text("it has been silent for ", timeout_.count() / 1000.0,
                           " s, so it has died or the link is cut"));
    }
    send(peer, Frame::heartbeat, {});
  }
}

void Links::receive(const Transport::Arrival& arrival) {
  const int peer = arrival.source;
  if (arrival.bytes > most_message_bytes) {
    lose(peer, join_text("refused a malformed message of ", arrival.bytes, " bytes"));
    transport_.receive(peer, 0, {{}, Place::host}, [](const Transport::Outcome&) {});
    return;
  }
  const auto incoming = std::make_shared<Arriving>(std::make_shared<Bytes>(arrival.bytes, '\0'));
  peers_[peer].incoming.push_back(incoming);
  transport_.receive(peer, 0, Payload::of(incoming->bytes),
                     [this, peer, incoming](const Transport::Outcome& outcome) {
                       if (!outcome.problem.empty()) lose(peer, outcome.problem);
                       incoming->is_complete = true;
                       deliver_complete(peer);
                     });
}

void Links::deliver_complete(int peer) {
  Peer& link = peers_[peer];
  while (!link.incoming.empty() && link.incoming.front()->is_complete) {
    const std::shared_ptr<Bytes> message = link.incoming.front()->bytes;
    link.incoming.pop_front();
    try {
      if (!link.is_gone) deliver(peer, *message);
    } catch (const Error& error) {
      lose(peer, error.what());
    }
  }
}

void Links::deliver(int peer, const Bytes& message) {
  Reader reader(message, peer);
  reader.require(reader.take<u32>() == protocol, "it is not from this version of Headrace");
  reader.require(reader.take<u64>() == peers_[peer].received++, "it is out of turn");
  const Frame frame = reader.take_up_to(Frame::body);
  note_life(peer);
  if (frame == Frame::body) {
    listener_.on_message(reader);
    return;
  }
  reader.finish();
  if (frame == Frame::goodbye) {
    send(peer, Frame::goodbye, {});
    peers_[peer].is_gone = true;
    listener_.on_gone(peer, join_text("rank ", peer, " has closed its communicator"), false);
  }
}

void Links::lose(int peer, const std::string& why) {
  if (peer == transport_.rank()) return;
  transport_.drop(peer);
  if (std::exchange(peers_[peer].is_gone, true)) return;
  listener_.on_gone(peer, join_text("lost rank ", peer, ": ", why), true);
}

void Links::say_goodbye() {
  for (int peer = 0; peer < transport_.size(); ++peer) send(peer, Frame::goodbye, {});
}

void Links::close() {
  for (int peer = 0; peer < transport_.size(); ++peer) {
    peers_[peer].is_gone = true;
    transport_.drop(peer);
  }
}

bool Links::are_all_gone() const { return std::ranges::all_of(peers_, &Peer::is_gone); }

}  // namespace headrace::comm
