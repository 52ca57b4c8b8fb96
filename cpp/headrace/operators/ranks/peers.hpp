// One operator's dealings with its copies on the other ranks.
//
// Two rules keep ranks from waiting for each other in a circle. An operator takes part in all its
// collectives, even if its own rank no longer wants its rows. And it never waits for room in its
// output while another rank may be waiting for it.
#pragma once

#include <atomic>
#include <deque>
#include <mutex>
#include <string_view>
#include <vector>

#include "headrace/comm/session.hpp"
#include "headrace/flow/channel.hpp"
#include "headrace/operators/ranks/placement.hpp"

namespace headrace {

// Some numbers from each rank.
struct Census {
  std::vector<std::vector<i64>> by_rank;

  [[nodiscard]] i64 sum(std::size_t item) const;
  [[nodiscard]] i64 sum_before(int rank, std::size_t item) const;
  [[nodiscard]] i64 least(std::size_t item) const;
  [[nodiscard]] i64 most(std::size_t item) const;
};

// It must outlive its query's actors.
class Peers {
 public:
  Peers(comm::Session& session, u32 operator_id);

  [[nodiscard]] comm::Session& session() const { return session_; }
  [[nodiscard]] Context& context() const { return session_.context(); }
  [[nodiscard]] int rank() const { return session_.rank(); }
  [[nodiscard]] int count() const { return session_.size(); }

  // Each of these is a collective, or names one. All ranks call them in the same order.
  comm::CollectiveId next_id() { return {operator_id_, ++steps_}; }
  Task<Census> all_gather(std::vector<i64> numbers);
  // The rows of rank 0, then those of rank 1 and so on. For few rows, of which there may be none.
  Task<Chunk> all_gather_rows(Workspace& workspace, Chunk chunk);

  // An ordered channel between the parts of the operator.
  Channel& make_channel();

  // Joins and group-bys say where their rows will be, as soon as they have decided.
  void publish(FuturePlacement placement);
  Task<Placement> placement();

  // This rank needs nothing more from the others: the operator has ended, or is not wanted.
  void resign();
  // Once all ranks have resigned, the operator's inputs may be cut short.
  Task<> wait_for_all_to_resign();

  // For the report. Only the first literal counts.
  void note_distribution(const char* literal);
  void note_received(i64 rows) { rows_received_ += rows; }
  [[nodiscard]] std::string_view distribution() const;
  [[nodiscard]] i64 rows_received() const { return rows_received_; }
  [[nodiscard]] u64 bytes_sent() const { return session_.traffic(operator_id_).bytes_sent; }

 private:
  comm::Session& session_;
  u32 operator_id_;
  u32 steps_ = 0;  // Step 0 is the resigning.
  std::atomic<const char*> distribution_ = nullptr;
  std::atomic<i64> rows_received_ = 0;

  std::mutex mutex_;
  Signal changed_;
  std::deque<Channel> channels_;
  FuturePlacement placement_;
  bool has_resigned_ = false;
};

}  // namespace headrace
