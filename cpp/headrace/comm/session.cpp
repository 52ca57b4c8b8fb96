#include "headrace/comm/session.hpp"

#include <utility>

#include "headrace/comm/courier/courier.hpp"
#include "headrace/comm/courier/queries.hpp"

namespace headrace::comm {
namespace {

// Leaves room for what the courier adds.
constexpr std::size_t most_header_bytes = most_message_bytes - 1024;

void check_letter(const Session& session, int peer, const Bytes& header) {
  expect(peer >= 0 && peer < session.size() && peer != session.rank(), "a peer is another rank");
  expect(header.size() <= most_header_bytes, "a header is below 16 MiB");
}

}  // namespace

Session::Session(Context& context, std::shared_ptr<Communicator> communicator, u64 query)
    : context_(context), communicator_(std::move(communicator)), query_(query) {
  expect(&context.device() == &communicator_->device(), "a query runs on its rank's device");
  Courier& courier = communicator_->courier();
  const auto spread = [query](Queries& queries) { queries.spread_failure(query); };
  courier.call([&](Queries& queries) {
    mailbox_ = queries.open(query, context);
    context.set_waiting_for_ranks(true);
    context.on_failure([mailbox = mailbox_, spread_later = courier.for_later(spread)] {
      mailbox->wake_all();
      spread_later();
    });
    spread(queries);
  });
}

Session::~Session() {
  if (!context_.join_for({})) {
    context_.cancel();
    context_.join();
  }
  communicator_->courier().call([this](Queries& queries) { queries.end(query_); });
  context_.set_waiting_for_ranks(false);
}

void Session::post(int peer, CollectiveId id, const Bytes& header) {
  check_letter(*this, peer, header);
  communicator_->courier().post([query = query_, peer, id, header](Queries& queries) {
    queries.send(query, peer, id, header, {}, nullptr);
  });
}

std::shared_ptr<Completion> Session::offer(int peer, CollectiveId id, Bytes header,
                                           Payload payload) {
  check_letter(*this, peer, header);
  auto completion = std::make_shared<Completion>(context_.runtime());
  communicator_->courier().post([query = query_, peer, id, header = std::move(header),
                                 payload = std::move(payload),
                                 completion](Queries& queries) mutable {
    queries.send(query, peer, id, header, std::move(payload), completion);
  });
  return completion;
}

Task<bool> Session::send(int peer, CollectiveId id, Bytes header, Payload payload) {
  const std::shared_ptr<Completion> completion =
      offer(peer, id, std::move(header), std::move(payload));
  const bool has_moved = co_await completion->wait();
  context_.throw_if_failed();
  co_return has_moved;
}

Task<Letter> Session::receive(int source, CollectiveId id) {
  check_letter(*this, source, {});
  std::optional<Letter> letter = co_await mailbox_->receive(context_, source, id);
  if (!letter) {
    fail(ErrorKind::internal, "rank ", source, " ended the query without taking part in step ",
         id.step, " of operator ", id.operator_id, "; all ranks must run the same query");
  }
  co_return std::move(*letter);
}

Task<> Session::fetch(const Letter& letter, Payload target) {
  expect(target.buffer.size() == letter.payload_bytes, "a target has the size of its payload");
  const auto completion = std::make_shared<Completion>(context_.runtime());
  // The courier drops its reference first, so that it is not the one to free the buffer.
  communicator_->courier().post(
      [query = query_, &letter, target, completion](Queries& queries) mutable {
        queries.fetch(query, letter, std::move(target), completion);
      });
  const bool has_moved = co_await completion->wait();
  context_.throw_if_failed();
  if (has_moved) co_return;
  // A sender withdraws a payload when it fails, and the cause is on its way.
  co_await mailbox_->wait_until_left(context_, letter.source);
  fail(ErrorKind::internal, "rank ", letter.source, " ended the query in the middle of a message");
}

void Session::decline(const Letter& letter) {
  communicator_->courier().post(
      [query = query_, letter](Queries& queries) { queries.decline(query, letter); });
}

void Session::count(CollectiveId id, const Traffic& traffic) {
  const std::lock_guard lock(traffic_mutex_);
  traffic_[id.operator_id] += traffic;
}

Traffic Session::traffic(std::optional<u32> operator_id) const {
  const std::lock_guard lock(traffic_mutex_);
  Traffic sum;
  for (const auto& [id, traffic] : traffic_) {
    if (id == operator_id.value_or(id)) sum += traffic;
  }
  return sum;
}

}  // namespace headrace::comm
