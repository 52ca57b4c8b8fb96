// The device memory limit. Every allocated byte is first reserved here, and the bytes reserved
// never exceed the limit.
#pragma once

#include <cstddef>
#include <functional>
#include <list>
#include <memory>
#include <mutex>
#include <optional>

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

class Budget : public std::enable_shared_from_this<Budget> {
 public:
  // Called once, from any thread: with the reservation, or with nothing if the request is refused.
  using Grant = std::function<void(std::optional<Reservation>)>;

  explicit Budget(std::size_t limit) : limit_(limit) {}

  [[nodiscard]] std::size_t limit() const { return limit_; }
  [[nodiscard]] std::size_t reserved() const;

  std::optional<Reservation> try_reserve(std::size_t bytes);
  // Grants at once if the bytes fit, and otherwise when they do, oldest request first.
  void request(std::size_t bytes, const void* owner, Grant grant);
  // Refuses all of an owner's waiting requests, and says whether there were any.
  bool refuse(const void* owner);

  [[noreturn]] void fail_for_lack_of(std::size_t bytes) const;

 private:
  friend class Reservation;
  struct Request {
    std::size_t bytes;
    const void* owner;
    Grant grant;
  };
  void release(std::size_t bytes);

  std::size_t limit_;
  mutable std::mutex mutex_;
  std::size_t reserved_ = 0;
  std::list<Request> waiting_;
};

}  // namespace headrace
