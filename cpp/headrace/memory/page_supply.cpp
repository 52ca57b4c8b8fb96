#include <algorithm>
#include <limits>
#include <optional>
#include <vector>

#include "headrace/device/error.hpp"
#include "headrace/device/memory_driver.hpp"
#include "headrace/memory/attempt.hpp"
#include "headrace/memory/pool_supply.hpp"
#include "headrace/memory/tuning.hpp"

namespace headrace {
namespace {

// Addresses that no taken block uses: an idle block, or pages without memory.
struct Vacancy {
  Block block;
  bool is_backed;
};

struct PageSpan {
  std::size_t first = 0;
  std::size_t end = 0;
};

// A page that lies wholly inside an idle block.
struct IdlePage {
  u8* block;
  std::size_t page;
};

class PageSupply final : public PoolSupply {
 public:
  PageSupply(FreeBlocks& idle, Device& device, std::size_t page_bytes, std::size_t largest_size)
      : idle_(idle),
        page_bytes_(page_bytes),
        range_pages_(divide_up(largest_size, page_bytes) * pool_tuning::addresses_per_byte),
        range_(memory_driver(device).reserve_range(range_pages_, page_bytes)),
        start_(range_->start()) {}

  [[nodiscard]] std::size_t size() const override { return backed_pages_ * page_bytes_; }
  [[nodiscard]] std::size_t page_bytes() const override { return page_bytes_; }
  [[nodiscard]] std::size_t stranded_bytes() const override { return stranded_bytes_; }

  bool grow(const Growth& growth, std::unique_lock<std::mutex>& /*lock*/) override {
    const std::vector<Block> blocks = idle_.in_address_order();
    const std::optional<PageSpan> place = cheapest_place(vacancies(blocks), growth.bytes);
    if (!place) return false;
    pages_.resize(std::max(pages_.size(), place->end));
    std::vector<std::size_t> missing;
    for (std::size_t page = place->first; page < place->end; ++page) {
      if (!pages_[page].is_backed) missing.push_back(page);
    }
    std::vector<IdlePage> spare = idle_pages(blocks, *place);
    if (backed_pages_ + missing.size() > spare.size() + (growth.largest_size / page_bytes_)) {
      return false;
    }

    // The place's idle blocks coalesce as its pages arrive, so spare pages leave first.
    const std::size_t wanted_pages = growth.wanted_size / page_bytes_;
    std::vector<std::size_t> arrived;
    const auto add_arrived = [this](const std::vector<std::size_t>* pages) {
      for (const std::size_t page : *pages) idle_.add(block_of(page));
    };
    const std::unique_ptr<std::vector<std::size_t>, decltype(add_arrived)> guard(&arrived,
                                                                                 add_arrived);
    bool device_is_full = false;
    for (const std::size_t page : missing) {
      const bool is_new = !device_is_full && (backed_pages_ < wanted_pages || spare.empty());
      if (is_new) device_is_full = !finds_memory([&] { range_->back(page); });
      if (!is_new || device_is_full) {
        if (spare.empty()) return false;
        const std::size_t source = withdraw_last(spare);
        if (!finds_memory([&] { range_->move(source, page); })) return false;
      }
      pages_[page].is_backed = true;
      ++backed_pages_;
      arrived.push_back(page);
    }
    while (backed_pages_ > wanted_pages && !spare.empty()) range_->unback(withdraw_last(spare));
    return true;
  }

  void shrink_to(std::size_t size) noexcept override {
    if (this->size() <= size) return;
    std::vector<IdlePage> spare = idle_pages(idle_.in_address_order(), {});
    while (this->size() > size && !spare.empty()) range_->unback(withdraw_last(spare));
  }

  void note_taken(Block block) override {
    for_each_part_page(block, [this](Page& page, std::size_t bytes) {
      if (page.taken_bytes == 0) stranded_bytes_ += page_bytes_;
      page.taken_bytes += bytes;
      stranded_bytes_ -= bytes;
    });
  }

  void note_freed(Block block) override {
    for_each_part_page(block, [this](Page& page, std::size_t bytes) {
      stranded_bytes_ += bytes;
      page.taken_bytes -= bytes;
      if (page.taken_bytes == 0) stranded_bytes_ -= page_bytes_;
    });
  }

 private:
  struct Page {
    bool is_backed = false;
    std::size_t taken_bytes = 0;  // By blocks that cover only a part of it.
  };

  [[nodiscard]] Block block_of(std::size_t page) const {
    return {start_ + (page * page_bytes_), page_bytes_};
  }
  [[nodiscard]] std::size_t page_at(const u8* address) const {
    return static_cast<std::size_t>(address - start_) / page_bytes_;
  }
  [[nodiscard]] std::size_t page_from(const u8* address) const {
    return divide_up(static_cast<std::size_t>(address - start_), page_bytes_);
  }

  template <class Visit>
  void for_each_part_page(Block block, Visit visit) {
    const auto visit_if_part = [&](std::size_t page) {
      const Block whole = block_of(page);
      const auto bytes = static_cast<std::size_t>(std::min(block.end(), whole.end()) -
                                                  std::max(block.start, whole.start));
      if (bytes < page_bytes_) visit(pages_[page], bytes);
    };
    const std::size_t first = page_at(block.start);
    const std::size_t last = page_at(block.end() - 1);
    visit_if_part(first);
    if (last != first) visit_if_part(last);
  }

  [[nodiscard]] std::vector<Vacancy> vacancies(const std::vector<Block>& blocks) const {
    std::vector<Vacancy> all;
    const auto add_unbacked = [&all](Block block) {
      if (!all.empty() && all.back().block.end() == block.start) {
        all.back().block.bytes += block.bytes;
      } else {
        all.push_back({block, false});
      }
    };
    for (std::size_t page = 0; page < pages_.size(); ++page) {
      if (!pages_[page].is_backed) add_unbacked(block_of(page));
    }
    add_unbacked({block_of(pages_.size()).start, (range_pages_ - pages_.size()) * page_bytes_});
    for (const Block& block : blocks) all.push_back({block, true});
    std::ranges::sort(all, {}, [](const Vacancy& vacancy) { return vacancy.block.start; });
    return all;
  }

  // The pages of the lowest place for `bytes` among those that lack the least memory.
  [[nodiscard]] std::optional<PageSpan> cheapest_place(const std::vector<Vacancy>& all,
                                                       std::size_t bytes) const {
    std::optional<PageSpan> best;
    std::size_t least_missing = std::numeric_limits<std::size_t>::max();
    for (auto first = all.begin(); first != all.end(); ++first) {
      u8* end = first->block.start;
      std::size_t left = bytes;
      std::size_t missing = 0;
      for (auto next = first; next != all.end() && next->block.start == end && left > 0; ++next) {
        const std::size_t used = std::min(left, next->block.bytes);
        if (!next->is_backed) missing += divide_up(used, page_bytes_);
        end += used;
        left -= used;
      }
      if (left == 0 && missing < least_missing) {
        least_missing = missing;
        best = {page_at(first->block.start), page_from(end)};
      }
    }
    return best;
  }

  [[nodiscard]] std::vector<IdlePage> idle_pages(const std::vector<Block>& blocks,
                                                 PageSpan except) const {
    std::vector<IdlePage> pages;
    for (const Block& block : blocks) {
      for (std::size_t page = page_from(block.start); page < page_at(block.end()); ++page) {
        if (page < except.first || page >= except.end) pages.push_back({block.start, page});
      }
    }
    return pages;
  }

  // Pages leave from the top, so that the blocks of the others keep their starts.
  std::size_t withdraw_last(std::vector<IdlePage>& pages) {
    const IdlePage last = pages.back();
    pages.pop_back();
    idle_.cut(last.block, block_of(last.page));
    pages_[last.page].is_backed = false;
    --backed_pages_;
    return last.page;
  }

  FreeBlocks& idle_;
  std::size_t page_bytes_;
  std::size_t range_pages_;
  std::unique_ptr<AddressRange> range_;
  u8* start_;
  std::vector<Page> pages_;  // Up to the highest that has been used.
  std::size_t backed_pages_ = 0;
  std::size_t stranded_bytes_ = 0;
};

}  // namespace

std::unique_ptr<PoolSupply> page_supply(FreeBlocks& idle, Device& device, std::size_t page_bytes,
                                        std::size_t largest_size) {
  return std::make_unique<PageSupply>(idle, device, page_bytes, largest_size);
}

}  // namespace headrace
