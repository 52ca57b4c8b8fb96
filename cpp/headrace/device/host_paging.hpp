// Models where the host device's managed memory lives. A page that is not on the modelled card is
// protected, so the first kernel or copy that touches it really faults. That brings the page in,
// and evicts whichever was brought in or prefetched longest ago.
#pragma once

#include <cstddef>
#include <list>
#include <map>
#include <mutex>
#include <vector>

#include "headrace/device/portable.hpp"

namespace headrace {

struct ManagedCall {
  enum class Kind : u8 { allocate, advise, prefetch };
  Kind kind;
  const void* start;
  std::size_t bytes;
};

struct PagingRecord {
  std::vector<ManagedCall> calls;
  u64 faults = 0;
  u64 prefetched_pages = 0;
  u64 evicted_pages = 0;
};

class HostPaging {
 public:
  static constexpr std::size_t page_bytes = std::size_t{64} << 10;

  // Only what is allocated between these two is modelled. Ignoring prefetches shows their worth.
  void start(bool ignore_prefetches);
  PagingRecord stop();

  // `start` begins one of the host's pages.
  void add(u8* start, std::size_t bytes);
  void remove(u8* start);
  // What plain allocations leave of the card.
  void set_room(std::size_t bytes);
  [[nodiscard]] std::size_t resident_bytes() const;

  void note(ManagedCall call);
  void prefetch(const u8* start, std::size_t bytes);
  // Whether the address is in a modelled page, which is then resident.
  bool fault(const u8* address);

 private:
  struct Page {
    u8* start;
    std::size_t bytes;
    bool resident = false;
  };
  using Pages = std::list<Page>;

  const Pages::iterator* find(const u8* address) const;
  bool bring_in(Pages::iterator page);
  void evict_surplus();

  mutable std::mutex mutex_;
  bool started_ = false;
  bool ignore_prefetches_ = false;
  std::size_t room_ = 0;
  std::size_t resident_bytes_ = 0;
  // Pages move between two lists, so that the fault handler allocates nothing.
  Pages resident_;
  Pages absent_;
  std::map<const u8*, std::vector<Pages::iterator>> allocations_;
  PagingRecord record_;
};

HostPaging& host_paging();

}  // namespace headrace
