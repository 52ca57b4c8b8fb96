// The way of device buffers through a transport that takes them, on any device.
#include <gtest/gtest.h>

#include <algorithm>
#include <deque>
#include <future>
#include <map>
#include <mutex>
#include <set>
#include <tuple>
#include <utility>

#include "headrace/comm/transport/transport.hpp"
#include "headrace/comm/tuning.hpp"
#include "tests/comm/cluster.hpp"
#include "tests/support/test_device.hpp"

namespace headrace::test {
namespace {

using comm::Payload;
using comm::Place;

struct Network {
  std::mutex mutex;
  std::map<std::tuple<int, int, u32>, std::deque<Buffer>> messages;  // By source, target and tag.
  std::set<const u8*> device_buffers;
};

// One of two ranks. A message waits in pinned memory.
class DeviceTransport final : public comm::Transport {
 public:
  DeviceTransport(Network& network, int rank) : network_(network) { set_ranks(rank, 2); }
  ~DeviceTransport() override { close(); }

  [[nodiscard]] comm::Bytes address() const override { return {}; }
  void connect(int /*rank*/, const std::vector<comm::Bytes>& /*addresses*/) override {}
  [[nodiscard]] std::string name() const override { return "a mock"; }
  [[nodiscard]] bool takes_device_buffers() const override { return true; }
  [[nodiscard]] std::optional<std::string> fault(int /*peer*/) const override { return {}; }

  std::optional<Arrival> probe() override {
    const std::lock_guard lock(network_.mutex);
    const std::deque<Buffer>& waiting = network_.messages[{1 - rank(), rank(), 0}];
    if (waiting.empty()) return std::nullopt;
    return Arrival{1 - rank(), waiting.front().size()};
  }

 private:
  struct Receive {
    u32 tag;
    Payload target;
    std::optional<Outcome> outcome{};
  };

  void copy(const Buffer& to, const Buffer& from, const Payload& own, CopyKind kind) {
    if (own.place == Place::host) {
      std::copy_n(from.data(), from.size(), to.data());
      return;
    }
    network_.device_buffers.insert(own.buffer.data());
    stream_->copy(to.data(), from.data(), from.size(), kind);
    stream_->synchronize();
  }

  void* start_send(int peer, u32 tag, const Payload& payload) override {
    const std::size_t bytes = payload.buffer.size();
    const std::shared_ptr<u8> pinned(static_cast<u8*>(device().allocate_pinned(bytes + 1)),
                                     [](u8* data) { device().deallocate_pinned(data); });
    const std::lock_guard lock(network_.mutex);
    copy(network_.messages[{rank(), peer, tag}].emplace_back(pinned, bytes), payload.buffer,
         payload, CopyKind::to_host);
    return nullptr;
  }

  void* start_receive(int /*peer*/, u32 tag, const Payload& payload) override {
    Receive& receive = receives_.emplace_back(Receive{tag, payload});
    match(receive);
    return &receive;
  }

  void match(Receive& receive) {
    const std::lock_guard lock(network_.mutex);
    std::deque<Buffer>& waiting = network_.messages[{1 - rank(), rank(), receive.tag}];
    if (receive.outcome || waiting.empty()) return;
    const Payload target = std::exchange(receive.target, {});
    copy(target.buffer, waiting.front(), target, CopyKind::to_device);
    receive.outcome = Outcome{waiting.front().size()};
    waiting.pop_front();
  }

  std::optional<Outcome> test(Request& request) override {
    if (!request.is_receive) return Outcome{};
    Receive& receive = *static_cast<Receive*>(request.handle);
    match(receive);
    return receive.outcome;
  }

  void cancel(Request& request) override {
    if (request.is_receive) static_cast<Receive*>(request.handle)->outcome = {0, "cancelled"};
  }
  void disconnect(int /*peer*/) override {}
  bool advance() override { return false; }
  void release_library() override {}

  Network& network_;
  StreamLease stream_ = device().lease_stream();
  std::deque<Receive> receives_;
};

Task<> send_two_pieces(comm::Session& session, Network& network) {
  constexpr std::size_t piece = comm::tuning::device_piece_bytes;
  const comm::CollectiveId id;
  Workspace workspace = session.context().workspace();
  const Payload payload{workspace.allocate(piece + 100)};
  if (session.rank() == 0) {
    workspace.stream().fill(payload.buffer.data(), 1, piece);
    workspace.stream().fill(payload.buffer.data() + piece, 2, 100);
  }
  co_await session.context().finish(workspace);
  if (session.rank() == 0) {
    co_await session.send(1, id, comm::Bytes(), payload);
  } else {
    const comm::Letter letter = co_await session.receive(0, id);
    co_await session.fetch(letter, payload);
  }
  EXPECT_EQ(to_host<u8>(workspace, payload.buffer.slice(piece - 1, 2)), (std::vector<u8>{1, 2}));
  const std::lock_guard lock(network.mutex);
  EXPECT_FALSE(network.device_buffers.empty());
  EXPECT_FALSE(network.device_buffers.contains(payload.buffer.data()));
}

TEST(Direct, TheTransportGetsDeviceMemoryButNeverThePools) {
  Network network;
  const RankBody body = [&network](comm::Session& own) { return send_two_pieces(own, network); };
  std::vector<std::shared_ptr<comm::Communicator>> ranks;
  std::vector<std::future<Outcome>> outcomes;
  for (const int rank : {0, 1}) {
    ranks.push_back(std::make_shared<comm::Communicator>(
        device(), std::make_unique<DeviceTransport>(network, rank), comm::CommunicatorOptions{}));
    outcomes.push_back(
        std::async(std::launch::async, run_rank, ranks.back(), 0, body, RankSettings{}));
  }
  for (std::future<Outcome>& outcome : outcomes) EXPECT_EQ(outcome.get().message, "");
}

}  // namespace
}  // namespace headrace::test
