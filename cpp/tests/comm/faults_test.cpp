#include <gtest/gtest.h>

#include <future>
#include <random>
#include <thread>

#include "headrace/column/string_view.hpp"
#include "headrace/comm/courier/links.hpp"
#include "headrace/comm/courier/messages.hpp"
#include "headrace/comm/parcel/parcel.hpp"
#include "headrace/comm/shuffle_state.hpp"
#include "headrace/comm/transport/library.hpp"
#include "tests/comm/cluster.hpp"
#include "tests/support/errors.hpp"
#include "tests/support/test_device.hpp"

namespace headrace::test {
namespace {

using namespace std::chrono_literals;
using comm::Bytes;
using comm::CollectiveId;
using comm::encode;
using comm::Session;
using comm::Subject;

Task<> meet(Session& session) { return barrier(session, {}); }

void expect_mention(const Outcome& outcome, const std::string& text) {
  EXPECT_NE(outcome.message.find(text), std::string::npos) << outcome.message;
}

// Rank 0 is real. Rank 1 is a bare transport, which says only what the test makes it say.
class WithMockPeer {
 public:
  explicit WithMockPeer(std::chrono::milliseconds timeout = 20s)
      : real_(comm::Communicator::over_ucx(device(), {.timeout = timeout})) {
    const std::vector<Bytes> addresses{real_->address(), mock_->address()};
    mock_->connect(1, addresses);
    real_->connect(0, addresses);
  }
  ~WithMockPeer() { mock_.reset(); }

  void send_raw(Bytes message) {
    mock_->send(0, 0, comm::Payload::of(std::make_shared<Bytes>(std::move(message))),
                [](const auto&) {});
  }
  void send(const Bytes& body) {
    send_raw(encode(comm::protocol, sent_++, comm::Frame::body) + body);
  }

  Outcome run(const RankBody& body) {
    auto outcome = std::async(std::launch::async, run_rank, real_, 0, body, RankSettings{});
    while (outcome.wait_for(200us) != std::future_status::ready) mock_->progress();
    return outcome.get();
  }
  [[nodiscard]] comm::Communicator& real() const { return *real_; }

 private:
  std::shared_ptr<comm::Communicator> real_;
  std::unique_ptr<comm::Transport> mock_ = comm::ucx_transport(true);
  u64 sent_ = 0;
};

TEST(Faults, ASilentRankIsLostAndNamed) {
  WithMockPeer ranks(300ms);
  const Outcome outcome = ranks.run(meet);
  EXPECT_TRUE(outcome.is_rank_lost);
  expect_mention(outcome, "lost rank 1: it has been silent for 0.3 s");
  EXPECT_EQ(ranks.real().fault(), outcome.message);
}

TEST(Faults, ASlowRankIsNotLost) {
  Cluster cluster(2, {.timeout = 1500ms});
  auto early =
      std::async(std::launch::async, run_rank, cluster.communicators[0], 0, meet, RankSettings{});
  std::this_thread::sleep_for(2500ms);
  EXPECT_EQ(run_rank(cluster.communicators[1], 0, meet).message, "");
  EXPECT_EQ(early.get().message, "");
}

TEST(Faults, ClosingEndsPendingAndLaterQueriesButIsNoFault) {
  Cluster cluster(2);
  auto waiting =
      std::async(std::launch::async, run_rank, cluster.communicators[0], 0, meet, RankSettings{});
  cluster.communicators[1]->close();
  expect_mention(waiting.get(), "rank 1 has closed its communicator");
  for (const auto& communicator : cluster.communicators) {
    EXPECT_TRUE(run_rank(communicator, 1, meet).is_rank_lost);
    EXPECT_FALSE(communicator->fault());
  }
}

TEST(Faults, AnAbortReachesARankThatStartsLater) {
  Cluster cluster(2);
  cluster.communicators[1]->abort(0, std::make_exception_ptr(Error(ErrorKind::io, "no disk")));
  const Outcome outcome = run_rank(cluster.communicators[0], 0, meet);
  EXPECT_EQ(outcome.kind, ErrorKind::io);
  EXPECT_EQ(outcome.message, "rank 1: no disk");
}

TEST(Faults, ARankThatSkipsACollectiveIsNamed) {
  const auto body = [](Session& session) -> Task<> {
    if (session.rank() == 0) co_await meet(session);
  };
  expect_mention(Cluster(2).run(body)[0], "rank 1 ended the query without taking part");
}

Task<> hold_memory_until_all_meet(Session& session, Buffer held) {
  co_await meet(session);
  held = {};
}

TEST(Faults, MemoryThatAnotherRankWillFreeIsWaitedFor) {
  Cluster cluster(2);
  const RankBody body = [](Session& session) -> Task<> {
    Context& context = session.context();
    Workspace workspace = context.workspace();
    context.spawn(hold_memory_until_all_meet(session, workspace.allocate(3000)));
    co_await context.reserve(workspace, 3000);
  };
  auto starved = std::async(std::launch::async, run_rank, cluster.communicators[0], 0, body,
                            RankSettings{4096});
  std::this_thread::sleep_for(200ms);
  EXPECT_EQ(run_rank(cluster.communicators[1], 0, meet).message, "");
  EXPECT_EQ(starved.get().message, "");
}

TEST(Faults, MalformedMessagesAreRefused) {
  const Bytes letter = encode(Subject::letter, u64{0}, CollectiveId{}, u64{0}, u64{0}, u64{1});
  const std::vector<Bytes> bodies{
      "",
      encode(u8{200}, u64{0}),
      letter,
      letter + encode(~u64{0}),
      letter + encode(Bytes()) + "more",
      encode(Subject::pull, u64{0}, comm::Pull{1, 0, 16, 0}),
      encode(Subject::abort, u64{0}, u8{0}, u8{99}, Bytes("no such kind")),
  };
  const std::vector<Bytes> messages{"", "not a message of Headrace's at all",
                                    encode(comm::protocol, u64{5}, comm::Frame::heartbeat),
                                    Bytes(comm::most_message_bytes + 1, 'x')};
  for (std::size_t i = 0; i < bodies.size() + messages.size(); ++i) {
    WithMockPeer ranks;
    i < bodies.size() ? ranks.send(bodies[i]) : ranks.send_raw(messages[i - bodies.size()]);
    const Outcome outcome = ranks.run(meet);
    EXPECT_TRUE(outcome.is_rank_lost) << i;
    expect_mention(outcome, "lost rank 1: refused a malformed message");
  }
}

// Rank 1 offers this as a chunk of a shuffle.
Outcome receive_as_chunk(Cluster& cluster, const Bytes& description, const Bytes& contents) {
  struct Offer {
    Bytes header;
    std::shared_ptr<Bytes> contents;

    Task<> operator()(Session& session) const {
      const CollectiveId id;
      if (session.rank() == 0) {
        comm::Shuffle shuffle(session, id, 2);
        shuffle.finish();
        co_await shuffle.wait();
        co_return;
      }
      const comm::Payload payload = comm::Payload::of(contents);
      co_await session.send(0, id, header, payload);
      session.post(0, id, encode(comm::Notice::finished));
    }
  };
  return cluster.run(
      Offer{encode(comm::Notice::chunk) + description, std::make_shared<Bytes>(contents)})[0];
}

Bytes describe_column(TypeId type, i64 rows, std::size_t heap_bytes = 0, int partition = 0) {
  PackedLayout layout{rows, {{.type = {type}, .heap = {0, heap_bytes}}}, 4096};
  Bytes description = encode(partition, u64{0});
  comm::put_layout(description, layout);
  return description;
}

TEST(Faults, MalformedChunksAreRefused) {
  Cluster cluster(2);
  const Bytes plain(1, '\0');
  const Bytes zeros(16, '\0');
  const auto view_at = [](u64 address) { return encode(StringView{16, 0, address}); };
  const Bytes strings = describe_column(TypeId::string, 1, 16) + plain;
  EXPECT_EQ(receive_as_chunk(cluster, strings, view_at(4096 + 16) + zeros).message, "");

  const std::vector<std::pair<Bytes, Bytes>> chunks{
      {strings, view_at(4096 + 17) + zeros},
      {strings, view_at(4096) + zeros},
      {strings, zeros},
      {describe_column(TypeId::boolean, 3) + plain, Bytes("\0\1\2", 3) + Bytes(13, '\0')},
      {describe_column(TypeId::int64, -1) + plain, zeros},
      {describe_column(TypeId::int64, 1, 16) + plain, zeros + zeros},
      {describe_column(TypeId::int64, 1, 0, 1) + plain, zeros},
      {describe_column(TypeId::int64, 1, 0, -2) + plain, zeros},
      {describe_column(static_cast<TypeId>(200), 1) + plain, zeros},
      {describe_column(TypeId::int64, 100) + encode(u8{1}, u32{16}), Bytes(16, '\xff')},
      {strings.substr(0, 20), zeros},
  };
  for (const auto& [description, contents] : chunks) {
    const Outcome outcome = receive_as_chunk(cluster, description, contents);
    EXPECT_EQ(outcome.kind, ErrorKind::corrupt_data);
    expect_mention(outcome, "refused a malformed message from rank 1");
  }
}

TEST(Faults, NoDamageToALayoutPutsAColumnOutsideItsBuffer) {
  const Bytes intact = describe_column(TypeId::string, 100, 64).substr(12);
  std::mt19937 random(1);
  int accepted = 0;
  for (int round = 0; round < 2000; ++round) {
    Bytes damaged = intact;
    damaged[random() % damaged.size()] = static_cast<char>(random());
    const auto outcome = error_from([&] {
      comm::Reader reader(damaged, 1);
      std::size_t bytes = 0;
      for (const PackedLayout::Node& node : comm::take_layout(reader, bytes).columns) {
        EXPECT_LE(node.heap.offset + node.heap.size, bytes);
        EXPECT_EQ(node.data.size, node.size * width_of(node.type));
      }
      ++accepted;
    });
    EXPECT_EQ(outcome.value_or(ErrorKind::corrupt_data), ErrorKind::corrupt_data);
  }
  EXPECT_GT(accepted, 0);
}

TEST(Faults, BadAddressesAndMissingLibrariesAreErrors) {
  const auto communicator = comm::Communicator::over_ucx(device());
  const Bytes own = communicator->address();
  Bytes damaged = own;
  damaged.back() ^= 1;
  EXPECT_EQ(error_from([&] { communicator->connect(0, {own, damaged}); }), ErrorKind::corrupt_data);
  EXPECT_EQ(error_from([&] { communicator->connect(1, {own}); }), ErrorKind::io);
  EXPECT_EQ(error_from([&] { comm::all_gather_now(communicator, ""); }), ErrorKind::io);
  EXPECT_EQ(error_from([] { comm::Library("libheadrace-absent.so", 0, "get it"); }), ErrorKind::io);
}

}  // namespace
}  // namespace headrace::test
