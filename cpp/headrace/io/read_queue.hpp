// The reads of a query's scans, in the order in which they should cross the link.
//
// Worker threads take one job at a time from the most urgent batch, and go to the back of the
// runtime's queue in between. So other jobs, such as spilling, never wait for a whole batch.
#pragma once

#include <cstddef>
#include <cstdint>
#include <exception>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <vector>

#include "headrace/flow/context.hpp"
#include "headrace/flow/signal.hpp"

namespace headrace {

// It must be owned by a `shared_ptr`.
class ReadQueue : public std::enable_shared_from_this<ReadQueue> {
 public:
  enum class Urgency : std::uint8_t { unwanted, needed, early };

  // One batch's place in the queue. Of equally urgent ones, that of the lower rank goes first, and
  // then the older.
  class Place {
   public:
    // `urgency` is asked before every job, from any thread, and must not block.
    Place(ReadQueue& queue, u64 bytes, u64 rank, std::function<Urgency()> urgency);
    Place(const Place&) = delete;
    Place& operator=(const Place&) = delete;
    ~Place();

    // Once, and as `Context::run_jobs`, but each job uploads and queues nothing else. False if
    // jobs were skipped for being unwanted.
    Task<bool> run(std::vector<Job> jobs);

   private:
    friend class ReadQueue;

    ReadQueue& queue_;
    u64 bytes_;
    u64 rank_;
    std::function<Urgency()> urgency_;
    std::shared_ptr<Meter> meter_ = Meter::current();
    std::vector<Job> jobs_;
    std::size_t started_ = 0;
    std::size_t unfinished_ = 0;  // Jobs, and after the last one, markers.
    std::map<Staging*, Marker> last_copies_;
    bool is_whole_ = true;
    std::exception_ptr error_;
    Signal finished_;
  };

  explicit ReadQueue(Context& context) : context_(context), changed_(context.runtime()) {}

  // Waits until `is_ready` accepts the bytes of the batches that have jobs left to start. It is
  // asked again whenever they shrink, and after `reconsider`.
  Task<> wait_until(std::function<bool(u64 waiting_bytes)> is_ready);
  void reconsider();

 private:
  void leave(Place& place);
  Place* most_urgent() const;
  void call_worker();
  void serve(Staging& staging);
  void watch_copies(Place& place);

  Context& context_;
  std::mutex mutex_;
  std::vector<Place*> waiting_;  // Oldest first.
  u64 waiting_bytes_ = 0;
  int workers_ = 0;
  Signal changed_;
};

}  // namespace headrace
