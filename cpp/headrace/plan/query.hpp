// A running plan: each node lowered to an actor, with a channel to the node that reads it.
#pragma once

#include <atomic>
#include <chrono>
#include <deque>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "headrace/column/arrow_import.hpp"
#include "headrace/compute/join_filter.hpp"
#include "headrace/flow/channel.hpp"
#include "headrace/flow/context.hpp"
#include "headrace/operators/result_sink.hpp"
#include "headrace/plan/plan.hpp"

namespace headrace {

struct OperatorMetrics {
  std::string name;
  i64 rows_in = 0;
  i64 rows_out = 0;
  double seconds = 0;  // From the actor's start to its end, waits included.
};

class Query {
 public:
  // Starts at once. The chunk size shrinks to suit the budget.
  Query(const Plan& plan, std::vector<HostFrame> frames, Device& device,
        std::shared_ptr<MemoryResource> resource, const std::shared_ptr<Budget>& budget,
        QuerySettings settings);
  // Cancels whatever still runs, and waits for it.
  ~Query();

  [[nodiscard]] const Schema& schema() const { return schema_; }
  Context& context() { return context_; }

  // Whether `take` would now return without blocking.
  bool wait_for(std::chrono::nanoseconds timeout);
  // The next batch, or nothing at the end. The end, or the query's error, comes only when every
  // actor has ended and freed its memory.
  std::optional<ArrowOwner<ArrowArray>> take();

  // Inputs come before the operators that read them.
  [[nodiscard]] std::vector<OperatorMetrics> metrics() const;

 private:
  struct Stage {
    Stage(Context& context, const PlanNode& node, std::vector<Stage*> inputs, bool ordered);

    const PlanNode& node;
    std::vector<Stage*> inputs;
    Channel output;
    ScanFilters filters;  // Only a scan has any.
    std::atomic<double> seconds = 0;
  };

  Stage& lower(int node, bool ordered);
  Channel& start(Stage& stage);
  Task<> run(Stage& stage);
  Task<> operate(Stage& stage);

  Schema schema_;
  Plan plan_;
  std::vector<HostFrame> frames_;
  Context context_;
  ResultSink sink_;
  std::deque<Stage> stages_;
};

}  // namespace headrace
