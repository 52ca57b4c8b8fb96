#include "headrace/comm/courier/queries.hpp"

#include <utility>

namespace headrace::comm {
namespace {

// Those that can wake a rank.
bool is_counted(Subject subject) { return subject < Subject::question; }

std::exception_ptr lost(const std::string& what) { return std::make_exception_ptr(RankLost(what)); }

}  // namespace

Queries::Queries(Device& device, Transport& transport, const std::shared_ptr<Errands>& errands,
                 std::chrono::milliseconds timeout, bool is_direct, std::atomic<double>& link_rate,
                 std::function<void(const std::string&)> on_fault)
    : runtime_(Runtime::of(device)),
      transport_(transport),
      errands_(errands),
      on_fault_(std::move(on_fault)),
      links_(
          transport, timeout,
          {std::bind_front(&Queries::on_message, this), std::bind_front(&Queries::on_gone, this)}),
      outgoing_({device, transport, links_, errands, is_direct}, link_rate),
      incoming_({device, transport, links_, errands, is_direct},
                std::bind_front(&Queries::tell, this)) {}

Queries::Query* Queries::find(u64 query) {
  if (const auto found = queries_.find(query); found != queries_.end()) return &found->second;
  const auto later = ended_.upper_bound(query);
  if (later != ended_.begin() && query <= std::prev(later)->second) return nullptr;
  Query state{std::make_shared<Mailbox>(runtime_), std::vector<Peer>(transport_.size())};
  return &queries_.emplace(query, std::move(state)).first->second;
}

void Queries::retire(u64 query) {
  tell_all(query, Subject::left, {});
  queries_.erase(query);
  const auto later = ended_.upper_bound(query);
  const bool extends = later != ended_.begin() && std::prev(later)->second + 1 == query;
  (extends ? std::prev(later)->second : ended_[query]) = query;
}

std::shared_ptr<Mailbox> Queries::open(u64 query, Context& context) {
  Query* state = find(query);
  expect(state != nullptr && state->context == nullptr, "a query's number is used once");
  state->context = &context;
  ++open_count_;
  if (state->error) context.fail(state->error);
  if (end_of_all_) fail_query(*state, lost(*end_of_all_));
  for (const auto& [peer, what] : gone_) {
    if (!state->peers[peer].has_left) fail_query(*state, lost(what));
  }
  return state->mailbox;
}

void Queries::end(u64 query) {
  spread_failure(query);
  --open_count_;
  retire(query);
}

// A failure from another rank is passed on as it came. So whoever hears that this rank has left
// has already heard the first cause.
void Queries::spread_failure(u64 query) {
  Query* state = find(query);
  if (state == nullptr || state->is_failure_spread) return;
  try {
    state->context->throw_if_failed();
  } catch (...) {
    state->is_failure_spread = true;
    const bool is_echo = state->cause && std::current_exception() == state->error;
    const Failure failure =
        is_echo ? *state->cause : Failure::of(std::current_exception(), transport_.rank());
    tell_all(query, Subject::abort, failure.bytes());
    stop_transfers([query](u64 other, int /*peer*/) { return other == query; });
  }
}

void Queries::abort(u64 query, const Failure& failure) {
  Query* state = find(query);
  if (state == nullptr || state->context != nullptr) return;
  tell_all(query, Subject::abort, failure.bytes());
  retire(query);
}

void Queries::fail_query(Query& state, const std::exception_ptr& error) {
  if (!state.error) state.error = error;
  if (state.context != nullptr) state.context->fail(state.error);
}

void Queries::stop_transfers(const TransferFilter& is_meant) {
  outgoing_.withdraw(is_meant);
  incoming_.give_up(is_meant);
}

void Queries::fail_all(const std::string& why) {
  if (!end_of_all_) end_of_all_ = why;
  for (auto& [query, state] : queries_) fail_query(state, lost(why));
  stop_transfers([](u64 /*query*/, int /*peer*/) { return true; });
}

void Queries::tell(u64 query, int peer, Subject subject, const Bytes& rest) {
  if (Query* state = find(query)) state->peers[peer].sent += is_counted(subject);
  links_.send(peer, encode(subject, query) + rest);
}

void Queries::tell_all(u64 query, Subject subject, const Bytes& rest) {
  for (int peer = 0; peer < transport_.size(); ++peer) {
    if (peer != transport_.rank() && !find(query)->peers[peer].has_left) {
      tell(query, peer, subject, rest);
    }
  }
}

void Queries::send(u64 query, int peer, CollectiveId id, const Bytes& header, Payload payload,
                   const std::shared_ptr<Completion>& completion) {
  const Query& state = *find(query);
  if (state.context->failed() || state.peers[peer].has_left) {
    payload = {};
    if (completion) completion->set(false);
    return;
  }
  const u64 bytes = payload.buffer.size();
  const u64 piece_bytes = outgoing_.piece_bytes(payload.place);
  const u64 ticket = completion ? outgoing_.offer(query, peer, std::move(payload), completion) : 0;
  tell(query, peer, Subject::letter, encode(id, ticket, bytes, piece_bytes, header));
}

void Queries::fetch(u64 query, const Letter& letter, Payload target,
                    const std::shared_ptr<Completion>& completion) {
  const Query& state = *find(query);
  if (state.context->failed() || state.peers[letter.source].has_left) {
    target = {};
    completion->set(false);
    return;
  }
  incoming_.fetch(query, letter, std::move(target), completion);
}

void Queries::decline(u64 query, const Letter& letter) {
  tell(query, letter.source, Subject::release, encode(letter.ticket, u8{0}));
}

void Queries::on_message(Reader& reader) {
  const Subject subject = reader.take_up_to(Subject::answer);
  const auto query = reader.take<u64>();
  // Whoever pulls waits for a piece, whatever has become of the query.
  if (subject == Subject::pull) outgoing_.on_pull(reader);
  if (subject == Subject::release) outgoing_.on_release(reader);
  if (Query* state = find(query)) {
    state->peers[reader.source()].received += is_counted(subject);
    on_query_message(query, *state, subject, reader);
    reader.finish();
  }
}

void Queries::on_query_message(u64 query, Query& state, Subject subject, Reader& reader) {
  const int source = reader.source();
  if (subject == Subject::letter) {
    const auto id = reader.take<CollectiveId>();
    Letter letter{.source = source, .ticket = reader.take<u64>()};
    letter.payload_bytes = reader.take<u64>();
    letter.piece_bytes = reader.take<u64>();
    letter.header = reader.take_text();
    reader.require(letter.piece_bytes > 0, "its pieces are empty");
    reader.finish();
    state.mailbox->deliver(id, std::move(letter));
  } else if (subject == Subject::abort) {
    const Failure failure = Failure::read(reader);
    if (!state.error) state.cause = failure;
    fail_query(state, failure.error());
  } else if (subject == Subject::left) {
    state.peers[source].has_left = true;
    state.mailbox->note_left(source);
    outgoing_.withdraw([=](u64 other, int peer) { return other == query && peer == source; });
  } else if (subject == Subject::question) {
    tell(query, source, Subject::answer, encode(reader.take<u64>(), stillness(state)));
  } else if (subject == Subject::answer) {
    const auto wave = reader.take<u64>();
    state.standstill.hear(wave, reader.take<Stillness>());
  }
}

void Queries::on_gone(int peer, const std::string& what, bool is_fault) {
  gone_.emplace(peer, what);
  if (is_fault) on_fault_(what);
  for (auto& [query, state] : queries_) {
    if (!state.peers[peer].has_left) fail_query(state, lost(what));
  }
  // Pieces that are under way would never end.
  if (incoming_.waits_for(peer) || outgoing_.waits_for(peer)) transport_.drop(peer);
  stop_transfers([peer](u64 /*query*/, int other) { return other == peer; });
}

// In this order, since a coroutine posts its errands before it stops counting as activity.
Stillness Queries::stillness(const Query& state) const {
  Stillness own;
  own.moving = state.context == nullptr || state.context->runtime().is_active() ||
               !errands_->empty() || is_moving();
  for (const Peer& peer : state.peers) {
    own.left += peer.has_left;
    own.sent += peer.has_left ? 0 : peer.sent;
    own.received += peer.has_left ? 0 : peer.received;
  }
  return own;
}

void Queries::watch_for_standstill(u64 query, Query& state) {
  Context& context = *state.context;
  const Stillness own = stillness(state);
  if (own.moving != 0 || context.memory().budget->demand().largest_request == 0) {
    state.standstill.forget();
    return;
  }
  if (state.standstill.is_asking(own.left)) return;
  if (state.standstill.is_proven()) {
    // The end of an activity is when the context looks.
    context.set_waiting_for_ranks(false);
    {
      const Runtime::Activity activity(context.runtime());
    }
    context.set_waiting_for_ranks(true);
    state.standstill.forget();
    return;
  }
  const u64 wave = state.standstill.ask(own, transport_.size() - 1 - static_cast<int>(own.left));
  tell_all(query, Subject::question, encode(wave));
}

bool Queries::progress(Clock::time_point now) {
  if (now >= next_watch_) {
    next_watch_ = now + tuning::standstill_interval;
    for (auto& [query, state] : queries_) {
      if (state.context != nullptr) watch_for_standstill(query, state);
    }
  }
  return links_.progress(now);
}

}  // namespace headrace::comm
