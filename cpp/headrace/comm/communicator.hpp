// One rank's connection to all the others, over UCX or MPI, whose libraries load on first use.
// It outlives queries: each opens a `Session` on it, and one that fails leaves it fit for the next.
// Only a lost rank ends it, and then every operation fails with `RankLost`.
#pragma once

#include <chrono>
#include <cstdint>
#include <exception>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "headrace/comm/payload.hpp"
#include "headrace/device/device.hpp"
#include "headrace/device/error.hpp"

namespace headrace::comm {

class Courier;
class Transport;

// A rank died, closed its communicator, broke the protocol or cannot be reached.
class RankLost : public Error {
 public:
  explicit RankLost(const std::string& message) : Error(ErrorKind::io, message) {}
};

// `automatic` compresses chunks while that is measured to be faster than sending them as they are.
enum class Compression : std::uint8_t { automatic, always, never };

struct CommunicatorOptions {
  // UCX listens on the loopback interface alone. For MPI, that is the launcher's choice.
  bool loopback_only = true;
  // Off, device buffers go through pinned memory even where the transport would take them.
  bool direct = true;
  Compression compression = Compression::automatic;
  // A rank that is silent for so long is lost. However busy it is, a live one is never silent.
  std::chrono::milliseconds timeout = std::chrono::seconds(20);
};

// Any thread may call it. These calls block, so keep them off the runtime's threads.
class Communicator {
 public:
  // Of no use until `connect`. A process may have several.
  static std::shared_ptr<Communicator> over_ucx(Device& device, CommunicatorOptions options = {});
  // Connected, and collective over MPI_COMM_WORLD or the communicator with this Fortran handle
  // (`MPI_Comm_c2f`). Starts MPI if nobody has.
  static std::shared_ptr<Communicator> over_mpi(Device& device, CommunicatorOptions options = {},
                                                std::optional<int> handle = std::nullopt);

  Communicator(Device& device, std::unique_ptr<Transport> transport, CommunicatorOptions options);
  ~Communicator();

  // What the other ranks need to reach this one.
  [[nodiscard]] Bytes address() const;
  // Takes every rank's address, its own too. All ranks call it within the timeout of each other.
  void connect(int rank, const std::vector<Bytes>& addresses);

  [[nodiscard]] int rank() const;
  [[nodiscard]] int size() const;
  [[nodiscard]] Device& device() const;
  [[nodiscard]] const CommunicatorOptions& options() const;
  // Such as "UCX 1.18.0 (cuda_ipc, tcp), device buffers direct".
  [[nodiscard]] std::string transport() const;
  // Whether device buffers go to the transport as they are, and not through pinned memory.
  [[nodiscard]] bool is_direct() const;
  // How it lost a rank, if it has. One that closed in good order does not count.
  [[nodiscard]] std::optional<std::string> fault() const;

  // Fails a query on the other ranks, for a rank that could not even open its session.
  void abort(u64 query, const std::exception_ptr& error);

  // Sends what is queued and says goodbye. Sessions that are still open fail. The end of the
  // process, or of MPI, does this too.
  void close();

  // For the rest of this layer.
  [[nodiscard]] Courier& courier() const { return *courier_; }

 private:
  std::shared_ptr<Courier> courier_;
};

}  // namespace headrace::comm
