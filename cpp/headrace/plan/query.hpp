// A running plan: its stages, and the sink from which its results are taken.
#pragma once

#include <chrono>
#include <memory>
#include <optional>
#include <vector>

#include "headrace/column/arrow_import.hpp"
#include "headrace/flow/context.hpp"
#include "headrace/operators/result_sink.hpp"
#include "headrace/plan/plan.hpp"
#include "headrace/plan/stages.hpp"

namespace headrace {

class Query {
 public:
  // Starts at once. The chunk size shrinks to suit the budget.
  Query(const Plan& plan, std::vector<HostFrame> frames, Device& device,
        const std::shared_ptr<MemoryResource>& resource, const std::shared_ptr<Budget>& budget,
        QuerySettings settings, std::shared_ptr<ScanCache> cache = nullptr);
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

  // Inputs come before the operators that read them.
  [[nodiscard]] std::vector<OperatorMetrics> metrics() const { return stages_.metrics(); }

 private:
  Schema schema_;
  Plan plan_;
  std::vector<HostFrame> frames_;
  Context context_;
  ResultSink sink_;
  Stages stages_;
};

}  // namespace headrace
