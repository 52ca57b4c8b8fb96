#include "headrace/io/frame_feed.hpp"

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstring>
#include <utility>

#include "headrace/flow/runtime.hpp"

namespace headrace {
namespace {

using Bytes = std::span<const u8>;

std::vector<Bytes> pieces_of(const std::vector<HostFrame>& frames) {
  std::vector<Bytes> pieces;
  for (const HostFrame& frame : frames) {
    for (const HostColumn& column : frame.columns()) {
      for (Bytes rest : column.memory()) {
        for (; !rest.empty(); rest = rest.subspan(pieces.back().size())) {
          pieces.push_back(rest.first(std::min(rest.size(), Staging::piece_bytes)));
        }
      }
    }
  }
  return pieces;
}

// Each worker thread takes the next piece, and copies it over its last one.
Task<> feed(Context& context, std::vector<Bytes> pieces, FeedResult& result) {
  const int workers = context.runtime().worker_count();
  Workspace workspace = context.workspace();
  co_await context.reserve(workspace, reserved_size(workers * Staging::piece_bytes));
  const Buffer targets = workspace.allocate(workers * Staging::piece_bytes);
  co_await context.finish(workspace);

  std::atomic<std::size_t> next = 0;
  std::vector<Job> jobs;
  for (int worker = 0; worker < workers; ++worker) {
    u8* target = targets.data() + (worker * Staging::piece_bytes);
    jobs.emplace_back([&pieces, &next, target](Staging& staging) {
      for (std::size_t i = next++; i < pieces.size(); i = next++) {
        staging.upload(target, pieces[i].size(), [&](std::size_t offset, std::span<u8> piece) {
          std::memcpy(piece.data(), &pieces[i][offset], piece.size());
        });
      }
    });
  }
  const auto start = std::chrono::steady_clock::now();
  co_await context.run_jobs(std::move(jobs));
  result.seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  for (const Bytes piece : pieces) result.bytes += piece.size();
}

}  // namespace

FeedResult feed_frames(Context& context, const std::vector<HostFrame>& frames) {
  FeedResult result{0, 0.0};
  context.spawn(feed(context, pieces_of(frames), result));
  context.join();
  context.throw_if_failed();
  return result;
}

}  // namespace headrace
