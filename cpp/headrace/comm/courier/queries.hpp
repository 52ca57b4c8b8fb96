// What a connected courier knows of each query, and what it does with each message. Only its thread
// uses it.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "headrace/comm/courier/standstill.hpp"
#include "headrace/comm/courier/transfers.hpp"

namespace headrace::comm {

class Queries {
 public:
  // `on_fault` hears of each rank that is lost.
  Queries(Device& device, Transport& transport, const std::shared_ptr<Errands>& errands,
          std::chrono::milliseconds timeout, bool is_direct, std::atomic<double>& link_rate,
          std::function<void(const std::string&)> on_fault);

  // The context is used until `end`.
  std::shared_ptr<Mailbox> open(u64 query, Context& context);
  void end(u64 query);
  // Tells the other ranks, if the query's context has failed.
  void spread_failure(u64 query);
  void abort(u64 query, const Failure& failure);

  // Without a completion there is no payload.
  void send(u64 query, int peer, CollectiveId id, const Bytes& header, Payload payload,
            const std::shared_ptr<Completion>& completion);
  void fetch(u64 query, const Letter& letter, Payload target,
             const std::shared_ptr<Completion>& completion);
  void decline(u64 query, const Letter& letter);

  // Whether anything happened.
  bool progress(Clock::time_point now);
  [[nodiscard]] bool any_open() const { return open_count_ > 0; }
  [[nodiscard]] bool is_moving() const { return !outgoing_.is_idle() || !incoming_.is_idle(); }

  // Fails the open queries, and all later ones.
  void fail_all(const std::string& why);
  Links& links() { return links_; }

 private:
  struct Peer {
    bool has_left = false;
    u64 sent = 0;
    u64 received = 0;
  };
  struct Query {
    std::shared_ptr<Mailbox> mailbox;
    std::vector<Peer> peers;
    Context* context = nullptr;
    std::exception_ptr error{};      // The first from outside.
    std::optional<Failure> cause{};  // If that came from another rank.
    bool is_failure_spread = false;
    Standstill standstill{};
  };

  // Null if it has ended.
  Query* find(u64 query);
  void retire(u64 query);
  void tell(u64 query, int peer, Subject subject, const Bytes& rest);
  void tell_all(u64 query, Subject subject, const Bytes& rest);
  static void fail_query(Query& state, const std::exception_ptr& error);
  void stop_transfers(const TransferFilter& is_meant);

  void on_message(Reader& reader);
  void on_query_message(u64 query, Query& state, Subject subject, Reader& reader);
  void on_gone(int peer, const std::string& what, bool is_fault);

  [[nodiscard]] Stillness stillness(const Query& state) const;
  void watch_for_standstill(u64 query, Query& state);

  Runtime& runtime_;
  Transport& transport_;
  std::shared_ptr<Errands> errands_;
  std::function<void(const std::string&)> on_fault_;
  Links links_;
  Outgoing outgoing_;
  Incoming incoming_;

  std::map<u64, Query> queries_;
  std::map<u64, u64> ended_;  // Runs of numbers, from first to last.
  int open_count_ = 0;
  std::map<int, std::string> gone_;
  std::optional<std::string> end_of_all_;
  Clock::time_point next_watch_{};
};

}  // namespace headrace::comm
