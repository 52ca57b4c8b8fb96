// The objects that one query reads over a network. A client on another thread fetches them, and
// alone knows their addresses and credentials: here an object has only a name and a number.
//
// A request costs a round trip, so ranges are fetched ahead, small reads are widened, and the
// latest extents are kept. The client sees to it that all of an object's come from one version.
#pragma once

#include <condition_variable>
#include <deque>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <unordered_map>
#include <utility>
#include <vector>

#include "headrace/device/error.hpp"
#include "headrace/io/doorbell.hpp"
#include "headrace/io/input_file.hpp"

namespace headrace {

// Thread-safe.
class RemoteFiles {
 public:
  // How far a scan announces its reads, and the gap that is cheaper to fetch than to skip.
  static constexpr u64 ahead_bytes = u64{32} << 20;
  static constexpr u64 bridged_bytes = u64{32} << 10;

  // With a size of 0, it asks for the object's version.
  struct Request {
    u64 ticket = 0;
    std::size_t file = 0;
    u64 offset = 0;
    u64 size = 0;
  };

  explicit RemoteFiles(const std::vector<std::string>& names);

  [[nodiscard]] std::optional<std::size_t> find(const std::string& name) const;

  // These two block until the client answers, or `stop` is called.
  FileVersion version(std::size_t file);
  void read(std::size_t file, u64 offset, std::span<u8> target);
  void prefetch(std::size_t file, u64 offset, u64 size);

  // For the client, which answers each request once. The bell rings for new ones, and at the stop.
  [[nodiscard]] const Doorbell& doorbell() const { return doorbell_; }
  // Nothing after the stop.
  std::optional<std::vector<Request>> take_requests();
  // `tail` is the object's last bytes, where a footer would be.
  void give_version(u64 ticket, const FileVersion& version, std::vector<u8> tail);
  void give_bytes(u64 ticket, std::vector<u8> bytes);
  void give_error(u64 ticket, ErrorKind kind, const std::string& message);

  // Every wait throws from now on.
  void stop();

 private:
  struct Answer {
    Request request;
    bool has_come = false;
    std::optional<Error> error{};
    FileVersion version{};
    std::vector<u8> bytes{};

    [[nodiscard]] u64 end() const { return request.offset + request.size; }
  };
  using Place = std::pair<std::size_t, u64>;  // A file and an offset.
  using Answers = std::vector<std::shared_ptr<Answer>>;

  std::shared_ptr<Answer> ask(std::size_t file, u64 offset, u64 size);
  Answers cover(std::size_t file, u64 offset, u64 end, u64 least_bytes);
  void keep(const std::shared_ptr<Answer>& extent);
  void await(std::unique_lock<std::mutex>& lock, const Answer& answer);
  std::shared_ptr<Answer> settle(u64 ticket);

  std::unordered_map<std::string, std::size_t> numbers_;
  Doorbell doorbell_;
  std::mutex mutex_;
  std::condition_variable answered_;
  bool is_stopped_ = false;
  u64 next_ticket_ = 0;
  std::vector<Request> untaken_;
  std::unordered_map<u64, std::shared_ptr<Answer>> unanswered_;
  Answers versions_;                                  // By file.
  std::map<Place, std::shared_ptr<Answer>> extents_;  // None overlap. Some are yet to come.
  std::deque<Place> oldest_first_;
  u64 kept_bytes_ = 0;
};

}  // namespace headrace
