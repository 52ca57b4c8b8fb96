// The actor that brings a query's result to the host, as Arrow batches in order. It runs only a few
// batches ahead of whoever takes them.
#pragma once

#include <chrono>
#include <condition_variable>
#include <map>
#include <mutex>
#include <optional>

#include "headrace/column/arrow_abi.hpp"
#include "headrace/column/origin.hpp"
#include "headrace/flow/channel.hpp"
#include "headrace/flow/signal.hpp"

namespace headrace {

struct ResultBatch {
  // By position in the result, the columns whose rows are those of a numbered `HostFrame`.
  std::map<int, Origin> borrowed;
  ArrowOwner<ArrowArray> others;
};

class ResultSink {
 public:
  explicit ResultSink(Context& context);

  Task<> run(Channel& input);

  // For a thread outside the runtime: whether `take` would now return without blocking.
  bool wait_for(std::chrono::nanoseconds timeout);
  bool has_batch();
  // Nothing once the query has ended or failed.
  std::optional<ResultBatch> take();

 private:
  Task<> download_chunks(Channel& input);
  Task<> deliver(u64 sequence, ResultBatch batch);
  [[nodiscard]] bool has_news() const { return ended_ || batches_.contains(taken_); }
  void end();

  Context& context_;
  std::mutex mutex_;
  std::condition_variable news_;
  Signal room_;
  std::map<u64, ResultBatch> batches_;
  u64 taken_ = 0;
  bool ended_ = false;
};

}  // namespace headrace
