#include "headrace/device/host_paging.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <csignal>
#include <utility>

#include "headrace/device/immortal.hpp"

namespace headrace {
namespace {

// One instruction may touch several pages, and must find them all resident at once.
constexpr std::size_t least_resident_pages = 8;

struct sigaction previous_action;

// Any other fault happens again on return, and goes to whoever handled faults before.
void on_fault(int /*signal*/, siginfo_t* fault, void* /*context*/) {
  if (!host_paging().fault(static_cast<const u8*>(fault->si_addr))) {
    sigaction(SIGSEGV, &previous_action, nullptr);
  }
}

}  // namespace

HostPaging& host_paging() {
  static const Immortal<HostPaging> paging;
  return *paging;
}

void HostPaging::start(bool ignore_prefetches) {
  const std::lock_guard lock(mutex_);
  ignore_prefetches_ = ignore_prefetches;
  if (std::exchange(started_, true)) return;
  struct sigaction action{};
  action.sa_sigaction = on_fault;
  action.sa_flags = SA_SIGINFO;
  sigaction(SIGSEGV, &action, &previous_action);
}

PagingRecord HostPaging::stop() {
  const std::lock_guard lock(mutex_);
  for (const Page& page : absent_) mprotect(page.start, page.bytes, PROT_READ | PROT_WRITE);
  absent_.clear();
  resident_.clear();
  allocations_.clear();
  resident_bytes_ = 0;
  if (std::exchange(started_, false)) sigaction(SIGSEGV, &previous_action, nullptr);
  return std::exchange(record_, {});
}

void HostPaging::add(u8* start, std::size_t bytes) {
  const std::lock_guard lock(mutex_);
  if (!started_) return;
  std::vector<Pages::iterator>& pages = allocations_[start];
  for (std::size_t offset = 0; offset < bytes; offset += page_bytes) {
    const Page page{start + offset, std::min(page_bytes, bytes - offset)};
    pages.push_back(absent_.insert(absent_.end(), page));
  }
  mprotect(start, bytes, PROT_NONE);
}

void HostPaging::remove(u8* start) {
  const std::lock_guard lock(mutex_);
  const auto entry = allocations_.extract(start);
  if (entry.empty()) return;
  for (const Pages::iterator& page : entry.mapped()) {
    if (page->resident) resident_bytes_ -= page->bytes;
    (page->resident ? resident_ : absent_).erase(page);
  }
}

void HostPaging::set_room(std::size_t bytes) {
  const std::lock_guard lock(mutex_);
  room_ = bytes;
  evict_surplus();
}

std::size_t HostPaging::resident_bytes() const {
  const std::lock_guard lock(mutex_);
  return resident_bytes_;
}

void HostPaging::note(ManagedCall call) {
  const std::lock_guard lock(mutex_);
  if (started_) record_.calls.push_back(call);
}

void HostPaging::prefetch(const u8* start, std::size_t bytes) {
  const std::lock_guard lock(mutex_);
  if (ignore_prefetches_) return;
  for (const u8* address = start; address < start + bytes;) {
    const Pages::iterator* page = find(address);
    if (page == nullptr) return;
    record_.prefetched_pages += bring_in(*page) ? 1 : 0;
    address = (*page)->start + (*page)->bytes;
  }
}

bool HostPaging::fault(const u8* address) {
  const std::lock_guard lock(mutex_);
  const Pages::iterator* page = find(address);
  if (page == nullptr) return false;
  record_.faults += bring_in(*page) ? 1 : 0;
  return (*page)->resident;
}

const HostPaging::Pages::iterator* HostPaging::find(const u8* address) const {
  auto entry = allocations_.upper_bound(address);
  if (entry == allocations_.begin()) return nullptr;
  const auto& [start, pages] = *--entry;
  if (address >= pages.back()->start + pages.back()->bytes) return nullptr;
  return &pages[static_cast<std::size_t>(address - start) / page_bytes];
}

// Says whether the page had to move.
bool HostPaging::bring_in(Pages::iterator page) {
  if (page->resident) {
    resident_.splice(resident_.end(), resident_, page);
    return false;
  }
  if (mprotect(page->start, page->bytes, PROT_READ | PROT_WRITE) != 0) return false;
  resident_.splice(resident_.end(), absent_, page);
  page->resident = true;
  resident_bytes_ += page->bytes;
  evict_surplus();
  return true;
}

void HostPaging::evict_surplus() {
  while (resident_bytes_ > room_ && resident_.size() > least_resident_pages) {
    Page& oldest = resident_.front();
    mprotect(oldest.start, oldest.bytes, PROT_NONE);
    oldest.resident = false;
    resident_bytes_ -= oldest.bytes;
    absent_.splice(absent_.end(), resident_, resident_.begin());
    ++record_.evicted_pages;
  }
}

}  // namespace headrace
