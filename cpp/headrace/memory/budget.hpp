// The device memory limit. Every allocated byte is first reserved here, and the bytes reserved
// never exceed the limit.
#pragma once

#include <cstddef>
#include <functional>
#include <list>
#include <memory>
#include <mutex>
#include <optional>

#include "headrace/device/error.hpp"

namespace headrace {

class Budget;

// Bytes of a budget, which return to it when the reservation goes.
class Reservation {
 public:
  Reservation() = default;
  Reservation(Reservation&& other) noexcept;
  Reservation& operator=(Reservation&& other) noexcept;
  ~Reservation();

  [[nodiscard]] std::size_t bytes() const { return bytes_; }
  Reservation split(std::size_t bytes);
  void merge(Reservation other);

 private:
  friend class Budget;
  Reservation(std::shared_ptr<Budget> budget, std::size_t bytes);

  std::shared_ptr<Budget> budget_;
  std::size_t bytes_ = 0;
};

// What frees a budget's memory when it runs short.
class Relief {
 public:
  virtual ~Relief() = default;
  // Starts to free memory if it is short, and does not wait.
  virtual void relieve() = 0;
  // Blocks while it tries to free about so much. False if there is nothing left to try.
  virtual bool reclaim(std::size_t bytes) = 0;
  // What keeps it from freeing more, if anything does.
  [[nodiscard]] virtual std::optional<Error> obstacle() const = 0;
};

class Budget : public std::enable_shared_from_this<Budget> {
 public:
  // Called once, from any thread: with the reservation, or with nothing if the request is refused.
  using Grant = std::function<void(std::optional<Reservation>)>;

  explicit Budget(std::size_t limit) : limit_(limit) {}

  [[nodiscard]] std::size_t limit() const { return limit_; }
  [[nodiscard]] std::size_t reserved() const;

  // Only `try_reserve` may use the headroom.
  std::optional<Reservation> try_reserve(std::size_t bytes);
  std::optional<Reservation> try_request(std::size_t bytes);
  // Grants at once if the bytes fit, and otherwise when they do, oldest request first.
  void request(std::size_t bytes, const void* owner, Grant grant);
  // Refuses all of an owner's waiting requests, and says whether there were any.
  bool refuse(const void* owner);

  // The relief hears of each request that waits, and each reservation that ends above
  // `high_water`. Set it before anything is reserved.
  void set_relief(std::unique_ptr<Relief> relief, std::size_t high_water);
  [[nodiscard]] Relief* relief() const { return relief_.get(); }
  // Bytes that requests leave free.
  void set_headroom(std::size_t bytes);
  // For an allocation that cannot wait its turn: whether it is worth trying again. May block.
  bool reclaim(std::size_t bytes) { return relief_ && relief_->reclaim(bytes); }

  struct Demand {
    std::size_t reserved;
    std::size_t largest_request;  // Of those that wait.
  };
  [[nodiscard]] Demand demand() const;

  [[noreturn]] void fail_for_lack_of(std::size_t bytes) const;

 private:
  friend class Reservation;
  struct Request {
    std::size_t bytes;
    const void* owner;
    Grant grant;
  };
  std::optional<Reservation> take(std::size_t bytes, bool may_use_headroom);
  [[nodiscard]] bool fits(std::size_t bytes, std::size_t headroom) const;
  void release(std::size_t bytes);

  std::size_t limit_;
  std::unique_ptr<Relief> relief_;
  std::size_t high_water_ = 0;
  mutable std::mutex mutex_;
  std::size_t reserved_ = 0;
  std::size_t headroom_ = 0;
  std::list<Request> waiting_;
};

}  // namespace headrace
