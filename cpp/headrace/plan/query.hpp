// A running plan: its stages, and the sink from which its results are taken.
#pragma once

#include <chrono>
#include <memory>
#include <optional>
#include <vector>

#include "headrace/column/arrow_import.hpp"
#include "headrace/comm/session.hpp"
#include "headrace/flow/context.hpp"
#include "headrace/operators/result_sink.hpp"
#include "headrace/plan/plan.hpp"
#include "headrace/plan/stages.hpp"

namespace headrace {

// The ranks that run a query together. Each gives the same plan and number.
struct Team {
  std::shared_ptr<comm::Communicator> communicator{};  // Decides the settings' rank and ranks.
  u64 query = 0;                                       // Never used twice on a communicator.
  // Each rank has only its own rows of each frame, and not the whole to take its share from.
  bool frames_are_shares = false;
};

class Query {
 public:
  // Starts at once. The chunk size shrinks to suit the budget.
  Query(const Plan& plan, std::vector<HostFrame> frames, Device& device,
        const std::shared_ptr<MemoryResource>& resource, const std::shared_ptr<Budget>& budget,
        QuerySettings settings, std::shared_ptr<ScanCache> cache = nullptr, const Team& team = {});
  // Cancels whatever still runs, and waits for it.
  ~Query();

  [[nodiscard]] const Schema& schema() const { return schema_; }
  Context& context() { return context_; }
  QueryCache& cache() { return stages_.cache(); }

  // Whether `take` would now return without blocking.
  bool wait_for(std::chrono::nanoseconds timeout);
  // The next batch, or nothing at the end. The end, or the query's error, comes only when every
  // actor has ended and freed its memory.
  std::optional<ResultBatch> take();
  // Whether this rank has no more batches to give. Its end still waits for those of the others.
  bool is_drained() { return sink_.wait_for({}) && !sink_.has_batch(); }

  // Inputs come before the operators that read them.
  [[nodiscard]] std::vector<OperatorMetrics> metrics() const { return stages_.metrics(); }

 private:
  Task<> run(Channel& root);

  Schema schema_;
  Plan plan_;
  std::vector<HostFrame> frames_;
  Context context_;
  std::unique_ptr<comm::Session> session_;  // Only with other ranks.
  ResultSink sink_;
  Stages stages_;
};

}  // namespace headrace
