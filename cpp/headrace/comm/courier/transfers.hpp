// Moves payloads, a piece at a time. Only the courier's thread uses it.
//
// The receiver drives: it posts a receive for a piece, and then pulls that piece. So whatever a
// sender starts can end, and slots never wait for each other. A pull of a payload that has been
// withdrawn gets an empty piece, so either side may give up at any time.
#pragma once

#include <atomic>
#include <deque>
#include <functional>
#include <list>
#include <map>
#include <memory>

#include "headrace/comm/courier/errands.hpp"
#include "headrace/comm/courier/links.hpp"
#include "headrace/comm/courier/mailbox.hpp"
#include "headrace/comm/courier/messages.hpp"
#include "headrace/comm/courier/slots.hpp"

namespace headrace::comm {

// What both directions work with.
struct Route {
  Device& device;
  Transport& transport;
  Links& links;
  std::shared_ptr<Errands> errands;
  bool is_direct;

  // Calls `done` on the courier's thread, with the device's error if there is one. It does not
  // wait for the device, since heartbeats must go on.
  void copy(Stream& stream, const Payload& to, const Payload& from,
            std::function<void(std::exception_ptr)> done) const;
};

// Says whether a query's transfers with a peer are meant.
using TransferFilter = std::function<bool(u64 query, int peer)>;

class Outgoing {
 public:
  // Keeps `link_rate` at the bytes a second that it sends while it has something to send.
  Outgoing(Route route, std::atomic<double>& link_rate);

  [[nodiscard]] std::size_t piece_bytes(Place place) const;
  // Returns its ticket.
  u64 offer(u64 query, int peer, Payload payload, std::shared_ptr<Completion> completion);
  void on_pull(Reader& reader);
  void on_release(Reader& reader);
  void withdraw(const TransferFilter& is_meant);
  [[nodiscard]] bool is_idle() const { return slots_.all_free(); }
  [[nodiscard]] bool waits_for(int peer) const;

 private:
  struct Offer {
    u64 query;
    int peer;
    Payload payload;
    std::shared_ptr<Completion> completion;
    int pieces = 0;  // That read the payload now.
    bool has_ended = false;
    bool has_moved = false;
    std::exception_ptr error{};
  };
  struct Wish {
    int peer;
    Pull pull;
  };

  void serve_wishes();
  void serve(const Wish& wish, u32 slot);
  void send(const Wish& wish, u32 slot, Payload piece, bool reads_payload);
  void end_piece(u64 ticket, std::exception_ptr error);
  void settle(u64 ticket);
  void time_link(int step, std::size_t bytes);

  Route route_;
  Slots slots_;
  StreamLease stream_;
  u64 next_ticket_ = 1;
  std::map<u64, Offer> offers_;
  std::deque<Wish> wishes_;

  std::atomic<double>& link_rate_;
  int timed_pieces_ = 0;
  Clock::time_point last_change_{};
  double timed_seconds_ = 0;
  std::size_t timed_bytes_ = 0;
};

class Incoming {
 public:
  using Tell = std::function<void(u64 query, int peer, Subject subject, const Bytes& rest)>;
  Incoming(Route route, Tell tell);

  void fetch(u64 query, const Letter& letter, Payload target,
             std::shared_ptr<Completion> completion);
  void give_up(const TransferFilter& is_meant);
  [[nodiscard]] bool is_idle() const { return fetches_.empty(); }
  [[nodiscard]] bool waits_for(int peer) const;

 private:
  struct Fetch {
    u64 query;
    int peer;
    u64 ticket;
    std::size_t piece_bytes;
    Payload target;
    std::shared_ptr<Completion> completion;
    std::size_t pulled_bytes = 0;
    int pieces = 0;
    bool is_broken = false;
    std::exception_ptr error{};

    [[nodiscard]] bool wants_more() const {
      return !is_broken && pulled_bytes < target.buffer.size();
    }
  };

  void advance();
  void pull(Fetch& fetch);
  void on_piece(Fetch& fetch, u32 slot, Pull piece, const Transport::Outcome& outcome);
  void end_piece(Fetch& fetch, u32 slot, std::exception_ptr error);

  Route route_;
  Tell tell_;
  Slots slots_;
  StreamLease stream_;
  std::list<Fetch> fetches_;
};

}  // namespace headrace::comm
