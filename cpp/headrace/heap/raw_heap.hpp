// Owns a heap whose types are described at run time. All its state is in one allocation, and its
// work is queued on one stream, on which no kernel of the caller's may then be using the heap.
#pragma once

#include <bit>
#include <initializer_list>
#include <utility>
#include <vector>

#include "headrace/heap/compaction.hpp"
#include "headrace/heap/layout.hpp"
#include "headrace/heap/memory.hpp"
#include "headrace/heap/object.hpp"
#include "headrace/heap/sorting.hpp"
#include "headrace/heap/statistics.hpp"

namespace headrace::heap {

// An array of references in device memory outside the heap.
struct Roots {
  Roots(Handle* first, std::size_t size) : handles(first), count(size) {}
  template <class T>
  Roots(Ref<T>* first, std::size_t size) : Roots(reinterpret_cast<Handle*>(first), size) {}

  Handle* handles;
  std::size_t count;
};

inline constexpr u32 most_sort_keys = 1 << 24;

inline namespace HR_TARGET {

class RawHeap {
 public:
  // It takes at most `bytes` from the resource. A block has room for 64 of the smallest type, and
  // for at least one of the largest.
  RawHeap(std::vector<Layout> layouts, std::size_t bytes, Memory memory = {})
      : layouts_(std::move(layouts)), memory_(std::move(memory)) {
    if (layouts_.empty() || layouts_.size() > detail::most_types) {
      fail(ErrorKind::invalid_operation, "a heap has 1 to ", detail::most_types, " types, not ",
           layouts_.size());
    }
    const auto [smallest, largest] = std::ranges::minmax_element(layouts_, {}, &Layout::bytes);
    if (smallest->bytes() == 0) fail(ErrorKind::invalid_operation, "a heap's type needs a field");
    view_.block_bytes = greater(smallest->bytes(), divide_up(largest->bytes(), detail::word_bits)) *
                        detail::word_bits;
    view_.type_bits = std::bit_width(layouts_.size());
    grow(bytes);
  }
  RawHeap(RawHeap&&) = default;
  RawHeap& operator=(RawHeap&&) = default;

  [[nodiscard]] const RawView& view() const { return view_; }
  [[nodiscard]] Stream& stream() const { return memory_.stream(); }
  [[nodiscard]] std::size_t bytes() const { return storage_.size(); }
  // A view is good for as long as anyone holds the storage that it was made with.
  [[nodiscard]] const Buffer& storage() const { return storage_; }

  // Of the layout at this index.
  [[nodiscard]] Kind kind(std::size_t index) const {
    return {static_cast<u32>(index) + 1,
            lesser(view_.block_bytes / layouts_.at(index).bytes(), detail::word_bits)};
  }

  // Moves the heap to an allocation of at most `bytes`, unless that would hold fewer blocks.
  // Handles stay valid, and views do not. If it throws, nothing has changed.
  void grow(std::size_t bytes) {
    const u32 kept = view_.blocks.count;
    const u32 count = greater(blocks_within(bytes), kept);
    const Buffer storage = memory_.allocate(sections(count).end);
    const Sections from = sections(kept);
    const Sections to = sections(count);
    u8* base = storage.data();
    stream().fill(base + to.slots, 0xff, to.agenda_slots - to.slots);
    stream().fill(base + to.agenda_slots, 0, to.end - to.agenda_slots);
    const auto carry = [&](std::size_t Sections::* section, std::size_t size) {
      if (kept == 0) return;
      stream().copy(base + to.*section, storage_.data() + from.*section, size, CopyKind::on_device);
    };
    carry(&Sections::data, std::size_t{kept} * view_.block_bytes);
    carry(&Sections::slots, kept * sizeof(u64));
    carry(&Sections::agenda_slots, kept * sizeof(u64));
    carry(&Sections::agenda_firsts, kept * sizeof(Handle));
    carry(&Sections::tags, kept * sizeof(u16));
    carry(&Sections::agenda_counts, 2 * sizeof(detail::AgendaCounts));

    view_ = view_of(storage, count);
    storage_ = storage;
    fill_bitmaps();
  }

  // Whether a creation has given null since the heap was made or last grew. It waits for the
  // stream, as the next two do.
  [[nodiscard]] bool ran_out() { return memory_.download(view_.refusals, 1)[0] != 0; }

  [[nodiscard]] Statistics statistics() {
    const detail::Fills fills = count_fills();
    Statistics result{{}, bytes(), view_.blocks.count, view_.blocks.count, fills.refusals};
    for (std::size_t index = 0; index < layouts_.size(); ++index) {
      Statistics::Type type{0, 0, kind(index).capacity, layouts_[index].bytes()};
      for (u32 fill = 0; fill <= type.capacity; ++fill) {
        type.blocks += fills.blocks[index + 1][fill];
        type.objects += u64{fill} * fills.blocks[index + 1][fill];
      }
      result.free_blocks -= type.blocks;
      result.types.push_back(type);
    }
    return result;
  }

  // Packs each type into as few blocks as can hold it, and rewrites the references in objects and
  // in `roots`. Any other handle is then invalid. Returns how many blocks came free.
  u64 compact(std::initializer_list<Roots> roots = {}) {
    resumable_types_ = 0;
    const detail::Fills fills = count_fills();
    std::vector<detail::TypePlan> plans(1);
    u32 holes = 0;
    u64 freed = 0;
    for (std::size_t index = 0; index < layouts_.size(); ++index) {
      const auto leaving = detail::choose_departures(fills.blocks[index + 1], kind(index).capacity);
      plans.push_back({leaving.fill, leaving.quota, holes, 0, 0, 0});
      holes += leaving.holes;
      freed += leaving.blocks;
    }
    if (freed == 0) return 0;

    const i64 blocks = view_.blocks.count;
    const Buffer plan_copy = memory_.upload(plans);
    const Buffer lists = memory_.allocate((holes + blocks) * sizeof(u32));
    const detail::Moves moves{view_, plan_copy.as<detail::TypePlan>(), field_table(),
                              lists.as<Handle>(), lists.as<u32>() + holes};
    launch_each(stream(), blocks, detail::PlanMoves{moves});
    launch_each(stream(), blocks * detail::word_bits, detail::MoveObjects{moves});
    if (has_references()) {
      launch_each(stream(), blocks * detail::word_bits, detail::ForwardFields{moves});
    }
    forward_roots(moves, roots);
    launch_each(stream(), blocks, detail::FreeLeavers{moves});
    const Sections at = sections(view_.blocks.count);
    stream().fill(view_.blocks.bitmaps, 0, at.refusals - at.bitmaps);
    fill_bitmaps();
    return freed;
  }

 protected:
  // Starts a pass over the types that have a bit in `types`.
  void list_objects(u32 types) {
    detail::AgendaCounts* finished = agenda().counts;
    passes_ ^= 1;
    resumable_types_ = 0;
    const i64 threads = i64{detail::Bitmap::words_in(view_.blocks.count, 0)} * warp_lanes;
    launch_blocks(stream(), divide_up<i64>(threads, tuning::pass_threads),
                  detail::ListObjects{view_, types, agenda(), finished});
  }

  [[nodiscard]] detail::Agenda agenda() const {
    const Sections at = sections(view_.blocks.count);
    const auto words = [this](std::size_t offset) {
      return reinterpret_cast<u32*>(storage_.data() + offset);
    };
    auto* counts = reinterpret_cast<detail::AgendaCounts*>(storage_.data() + at.agenda_counts);
    return {words(at.agenda_firsts), words(at.agenda_slots), counts + passes_};
  }

  // Moves the objects to a new allocation. `count` and `copy` launch the kernels that know their
  // classes.
  template <class Count, class Copy>
  void sort(u32 keys, std::initializer_list<Roots> roots, Count count, Copy copy) {
    const auto types = static_cast<u32>(layouts_.size());
    if (keys == 0 || keys > most_sort_keys) {
      fail(ErrorKind::invalid_operation, "a heap sorts by 1 to ", most_sort_keys, " keys, not ",
           keys);
    }
    require_disjoint(roots);
    keys = round_up(keys, tuning::pass_threads);
    const u32 blocks = view_.blocks.count;
    const std::size_t slots = std::size_t{blocks} * detail::word_bits;
    const std::size_t buckets = std::size_t{types} * keys;
    const bool forwards = has_references() || roots.size() > 0;
    const Sections at = sections(blocks);
    const Buffer storage = memory_.allocate(at.end);
    const std::size_t counters = buckets + types + 1;
    const Buffer words = memory_.allocate((counters + slots) * sizeof(u32));
    u32* totals = words.as<u32>() + buckets;
    detail::Sorting sorting{view_,  view_of(storage, blocks), field_table(),      types,    keys,
                            totals, words.as<u32>(),          totals + types + 1, forwards, {}};
    for (u32 type = 1; type <= types; ++type) {
      sorting.capacities[type] = static_cast<u8>(kind(type - 1).capacity);
    }

    stream().fill(words.data(), 0, forwards ? words.size() : counters * sizeof(u32));
    stream().fill(storage.data() + at.bitmaps, 0, at.agenda_firsts - at.bitmaps);
    count(sorting);
    launch_blocks(stream(), static_cast<i64>(buckets / tuning::pass_threads),
                  detail::PlaceBuckets{sorting});
    copy(sorting);
    if (has_references())
      launch_each(stream(), static_cast<i64>(slots), detail::ForwardSorted{sorting});
    forward_roots(sorting, roots);
    view_ = sorting.to;
    storage_ = storage;
    fill_bitmaps();
  }

  Memory& memory() { return memory_; }

  // For small results. It is kept, since a plain allocation would cost more than most passes.
  template <class T>
  T* scratch(std::size_t count) {
    if (scratch_.size() < count * sizeof(T)) scratch_ = memory_.allocate(count * sizeof(T));
    return scratch_.as<T>();
  }

  u32 resumable_types_ = 0;  // Those of the last pass, if it can go on.

 private:
  struct Sections {
    std::size_t data, slots, agenda_slots, bitmaps, refusals, agenda_counts, agenda_firsts, tags,
        end;
  };

  static u32 bitmap_words(u32 blocks) {
    return blocks == 0 ? 0 : detail::Bitmap::words_before(blocks, detail::Bitmap::most_levels);
  }

  [[nodiscard]] u32 bitmap_count() const { return (2 * static_cast<u32>(layouts_.size())) + 1; }

  [[nodiscard]] Sections sections(u32 blocks) const {
    std::size_t end = 0;
    const auto next = [&end](std::size_t count, std::size_t size) {
      return std::exchange(end, end + (count * size));
    };
    return {next(blocks, view_.block_bytes),
            next(blocks, sizeof(u64)),
            next(blocks, sizeof(u64)),
            next(std::size_t{bitmap_count()} * bitmap_words(blocks), sizeof(u64)),
            next(1, sizeof(u64)),
            next(2, sizeof(detail::AgendaCounts)),
            next(blocks, sizeof(Handle)),
            next(blocks, sizeof(u16)),
            end};
  }

  [[nodiscard]] u32 blocks_within(std::size_t bytes) const {
    const u32 most =
        lesser(detail::Bitmap::most_bits, (~0U >> view_.type_bits >> detail::word_shift) + 1);
    if (bytes < sections(1).end || bytes >= sections(most).end + view_.block_bytes) {
      fail(ErrorKind::invalid_operation, "a heap of these types has ", sections(1).end, " to ",
           sections(most).end, " bytes, not ", bytes);
    }
    u32 count = 1;
    for (u32 step = most / 2; step > 0; step /= 2) {
      if (sections(count + step).end <= bytes) count += step;
    }
    return count;
  }

  [[nodiscard]] RawView view_of(const Buffer& storage, u32 blocks) const {
    const Sections at = sections(blocks);
    u8* base = storage.data();
    RawView view = view_;
    view.data = base;
    view.refusals = reinterpret_cast<u64*>(base + at.refusals);
    view.blocks = {reinterpret_cast<u64*>(base + at.slots), reinterpret_cast<u16*>(base + at.tags),
                   reinterpret_cast<u64*>(base + at.bitmaps), blocks, bitmap_words(blocks)};
    return view;
  }

  void fill_bitmaps() {
    launch_blocks(stream(), divide_up(view_.blocks.count, tuning::pass_threads),
                  detail::FillBitmaps{view_.blocks, bitmap_count()});
  }

  [[nodiscard]] bool has_references() const {
    return std::ranges::any_of(layouts_,
                               [](const Layout& layout) { return !layout.references().empty(); });
  }

  // Uploaded when it is first needed.
  detail::FieldTable field_table() {
    if (field_bounds_.empty()) {
      std::vector<Field> fields;
      std::vector<u32> bounds{0};
      for (const Layout& layout : layouts_) {
        for (const std::vector<Field>* more : {&layout.fields(), &layout.references()}) {
          fields.insert(fields.end(), more->begin(), more->end());
          bounds.push_back(static_cast<u32>(fields.size()));
        }
      }
      fields_ = memory_.upload(fields);
      field_bounds_ = memory_.upload(bounds);
    }
    return {fields_.as<Field>(), field_bounds_.as<u32>()};
  }

  // A reference that was forwarded twice would end at the wrong object.
  static void require_disjoint(std::initializer_list<Roots> roots) {
    for (const Roots* one = roots.begin(); one != roots.end(); ++one) {
      for (const Roots* other = roots.begin(); other != one; ++other) {
        if (std::max(one->handles, other->handles) <
            std::min(one->handles + one->count, other->handles + other->count)) {
          fail(ErrorKind::invalid_operation, "the arrays of references given to a sort overlap");
        }
      }
    }
  }

  template <class Moves>
  void forward_roots(const Moves& moves, std::initializer_list<Roots> roots) {
    for (const Roots& array : roots) {
      launch_each(stream(), static_cast<i64>(array.count),
                  detail::ForwardRoots<Moves>{moves, array.handles});
    }
  }

  detail::Fills count_fills() {
    auto* fills = scratch<detail::Fills>(1);
    stream().fill(fills, 0, sizeof(detail::Fills));
    constexpr u32 blocks_per_thread = 4;
    launch_striding(
        stream(), divide_up(view_.blocks.count, blocks_per_thread),
        detail::CountFills{view_.blocks, view_.refusals, static_cast<u32>(layouts_.size()), fills});
    return memory_.download(fills, 1)[0];
  }

  std::vector<Layout> layouts_;
  Memory memory_;
  Buffer storage_;
  Buffer scratch_;
  Buffer fields_;
  Buffer field_bounds_;
  RawView view_{};
  u32 passes_ = 0;  // Modulo 2, since passes take turns with two counters.
};

}  // namespace HR_TARGET
}  // namespace headrace::heap
