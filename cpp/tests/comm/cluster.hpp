// Ranks for tests: threads of this process over UCX or, under mpirun, its processes over MPI.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "headrace/comm/collectives.hpp"
#include "headrace/flow/spill/store.hpp"

namespace headrace::test {

struct RankSettings {
  std::size_t limit = std::size_t{64} << 20;
  SpillOptions spill{};
  QuerySettings query{};
};

struct Outcome {
  std::optional<ErrorKind> kind{};
  std::string message{};
  bool is_rank_lost = false;
  u64 spilled_bytes = 0;
  comm::Traffic traffic{};
};

using RankBody = std::function<Task<>(comm::Session&)>;

// Runs one rank's part of a query to its end, and checks that it freed all its memory.
Outcome run_rank(const std::shared_ptr<comm::Communicator>& communicator, u64 query,
                 const RankBody& body, const RankSettings& settings = {});

class Cluster {
 public:
  // Under mpirun, the number of ranks is mpirun's.
  explicit Cluster(int ranks, comm::CommunicatorOptions options = {});

  // The outcome of each rank that is in this process.
  std::vector<Outcome> run(const RankBody& body, const RankSettings& settings = {});
  void expect_success(const RankBody& body, const RankSettings& settings = {});

  std::vector<std::shared_ptr<comm::Communicator>> communicators;
  u64 next_query = 0;
};

// An Int64, a nullable String of up to 40 bytes and a Boolean, all made from `first + row`.
Chunk make_rows(Workspace& workspace, i64 first, i64 rows);
// Checks that the rest follows from the numbers, and returns those.
std::vector<i64> numbers_of(Workspace& workspace, const Chunk& chunk);

}  // namespace headrace::test
