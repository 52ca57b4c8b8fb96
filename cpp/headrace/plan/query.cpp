#include "headrace/plan/query.hpp"

#include <algorithm>
#include <utility>

#include "headrace/operators/concat.hpp"
#include "headrace/operators/frame_scan.hpp"
#include "headrace/operators/group_by.hpp"
#include "headrace/operators/parquet_scan.hpp"
#include "headrace/operators/slice.hpp"
#include "headrace/operators/sort.hpp"
#include "headrace/operators/transform.hpp"
#include "headrace/plan/members.hpp"
#include "headrace/plan/rewrite.hpp"

namespace headrace {
namespace {

constexpr std::size_t channel_chunks = 2;
// A pipeline has about this many chunks, with their scratch, in flight.
constexpr std::size_t chunks_per_budget = 32;
// A kernel cannot be interrupted, and the host device takes long over a large chunk.
constexpr std::size_t largest_host_chunk = std::size_t{2} << 20;

QuerySettings fit(QuerySettings settings, const Device& device, const Budget& budget) {
  expect(settings.rank >= 0 && settings.rank < settings.ranks, "a rank is one of the ranks");
  settings.chunk_bytes = std::min(settings.chunk_bytes, budget.limit() / chunks_per_budget);
  if (device.is_host()) settings.chunk_bytes = std::min(settings.chunk_bytes, largest_host_chunk);
  return settings;
}

bool needs_ordered_input(const Operation& operation, bool output_is_ordered) {
  return std::visit(
      Overloaded{[](const Aggregation& node) { return depends_on_order(node); },
                 [](const Sort&) { return true; }, [](const RowSlice&) { return true; },
                 [=](const auto&) { return output_is_ordered; }},
      operation);
}

// Whether the ranks' results, one after another, are the whole result.
bool works_rank_by_rank(const Operation& operation) {
  return std::holds_alternative<FrameScan>(operation) ||
         std::holds_alternative<ParquetScanRequest>(operation) ||
         std::holds_alternative<Program>(operation);
}

const HostFrame* frame_of(const FrameScan& scan, const std::vector<HostFrame>& frames) {
  if (scan.types.empty()) return nullptr;
  expect(scan.frame >= 0 && std::cmp_less(scan.frame, frames.size()), "a plan's frames are given");
  frames[scan.frame].expect_types(scan.types);
  return &frames[scan.frame];
}

}  // namespace

Query::Stage::Stage(Context& context, const PlanNode& node, std::vector<Stage*> inputs,
                    bool ordered)
    : node(node), inputs(std::move(inputs)), output(context, channel_chunks, ordered) {}

Query::Query(const Plan& plan, std::vector<HostFrame> frames, Device& device,
             std::shared_ptr<MemoryResource> resource, const std::shared_ptr<Budget>& budget,
             QuerySettings settings)
    : schema_(check_plan(plan)),
      plan_(rewrite(plan)),
      frames_(std::move(frames)),
      context_(device, std::move(resource), budget, fit(settings, device, *budget)),
      sink_(context_) {
  Stage& root = lower(static_cast<int>(plan_.nodes.size()) - 1, true);
  const Runtime::Activity activity(context_.runtime());
  context_.spawn(sink_.run(start(root)));
}

Query::~Query() {
  context_.cancel();
  context_.join();
}

Query::Stage& Query::lower(int node, bool ordered) {
  const PlanNode& planned = plan_.nodes[node];
  if (context_.settings().ranks > 1 && !works_rank_by_rank(planned.operation)) {
    fail(ErrorKind::unsupported, "a ", operation_names.at(planned.operation.index()),
         " cannot run on several ranks");
  }
  std::vector<Stage*> inputs;
  inputs.reserve(planned.inputs.size());
  for (const int input : planned.inputs) {
    inputs.push_back(&lower(input, needs_ordered_input(planned.operation, ordered)));
  }
  return stages_.emplace_back(context_, planned, std::move(inputs), ordered);
}

Channel& Query::start(Stage& stage) {
  context_.spawn(run(stage));
  return stage.output;
}

Task<> Query::run(Stage& stage) {
  const auto started = std::chrono::steady_clock::now();
  co_await operate(stage);
  stage.filters.close();
  stage.seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - started).count();
  for (Stage* input : stage.inputs) input->output.abandon();
  stage.output.close();
}

Task<> Query::operate(Stage& stage) {
  Channel& output = stage.output;
  const auto input = [&]() -> Channel& { return start(*stage.inputs.front()); };
  return std::visit(
      Overloaded{
          [&](const FrameScan& scan) {
            const HostFrame* frame = frame_of(scan, frames_);
            return scan_frame(context_, frame, scan.types,
                              frame != nullptr ? frame->rows() : scan.rows, stage.filters, output);
          },
          [&](const ParquetScanRequest& scan) {
            return scan_parquet(context_, scan, stage.filters, output);
          },
          [&](const Program& program) { return transform(context_, program, input(), output); },
          [&](const Aggregation& node) { return group_by(context_, node, input(), output); },
          [&](const Sort& node) { return sort(context_, node.keys, node.limit, input(), output); },
          [&](const RowSlice& range) { return slice(range, input(), output); },
          [&](const auto&) -> Task<> {
            fail(ErrorKind::unsupported, operation_names.at(stage.node.operation.index()));
          },
          [&](const Concat&) {
            std::vector<StartInput> inputs;
            inputs.reserve(stage.inputs.size());
            for (Stage* next : stage.inputs) {
              inputs.emplace_back([this, next]() -> Channel& { return start(*next); });
            }
            return concat(std::move(inputs), output);
          }},
      stage.node.operation);
}

bool Query::wait_for(std::chrono::nanoseconds timeout) {
  const auto deadline = std::chrono::steady_clock::now() + timeout;
  if (!sink_.wait_for(timeout)) return false;
  return sink_.has_batch() || context_.join_for(deadline - std::chrono::steady_clock::now());
}

std::optional<ArrowOwner<ArrowArray>> Query::take() {
  std::optional<ArrowOwner<ArrowArray>> batch = sink_.take();
  if (batch) return batch;
  context_.join();
  context_.throw_if_failed();
  return std::nullopt;
}

std::vector<OperatorMetrics> Query::metrics() const {
  std::vector<OperatorMetrics> metrics;
  for (const Stage& stage : stages_) {
    i64 rows_in = 0;
    for (const Stage* input : stage.inputs) rows_in += input->output.rows_sent();
    metrics.push_back({std::string(operation_names.at(stage.node.operation.index())), rows_in,
                       stage.output.rows_sent(), stage.seconds});
  }
  return metrics;
}

}  // namespace headrace
