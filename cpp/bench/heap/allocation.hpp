// How fast 64-byte objects are created and destroyed, and how much of a heap they can fill.
#pragma once

#include "bench/heap/rig.hpp"

namespace headrace::bench {

struct Particle : heap::Object {
  u32& number = field();
  heap::Array<f32, 15> rest = field();

  HR_DEVICE void init(u32 value) { number = value; }
};

inline constexpr u32 particle_bytes = 64;

struct OnHeap {
  using Pointer = heap::Ref<Particle>;
  heap::View<Particle> view;

  [[nodiscard]] HR_DEVICE Pointer create(u32 number) const { return view.create<Particle>(number); }
  HR_DEVICE void destroy(Pointer object) const { view.destroy(object); }
  [[nodiscard]] HR_DEVICE u32 number(Pointer object) const { return view[object].number; }
};

struct OnMalloc {
  using Pointer = u32*;

  [[nodiscard]] static HR_DEVICE Pointer create(u32 number) {
    auto* object = static_cast<u32*>(device_malloc(particle_bytes));
    if (object != nullptr) *object = number;
    return object;
  }
  static HR_DEVICE void destroy(Pointer object) {
    if (object != nullptr) device_free(object);
  }
  [[nodiscard]] static HR_DEVICE u32 number(Pointer object) { return *object; }
};

// A thread does one thing to one entry of a table, whose objects hold their entry's number.
template <class Allocator>
struct Entries {
  using Pointer = typename Allocator::Pointer;
  enum Action : u8 { fill, clear, thin_out, replace, count };

  Allocator allocator;
  Pointer* table;
  u32* total;
  u32 size;
  Action action = fill;
  u32 round = 0;

  HR_DEVICE void operator()(i64 thread) const {
    // An odd multiplier permutes a table whose size is a power of two.
    const u32 stride = action == replace ? heap::detail::scramble(round + 1) | 1 : 1;
    const u32 index = (static_cast<u32>(thread) * stride) & (action == replace ? size - 1 : ~0U);
    Pointer object = table[index];
    if (action == count) {
      if (object && allocator.number(object) == index) atomic_add(total, 1U);
      return;
    }
    if (action != fill && (action != thin_out || heap::detail::scramble(index) % 10 != 0)) {
      allocator.destroy(object);
      object = {};
    }
    if ((action == fill || action == replace) && !object) object = allocator.create(index);
    table[index] = object;
  }
};

struct MallocEach {
  u32 object_bytes;
  u64* addresses;

  HR_DEVICE void operator()(i64 index) const {
    addresses[index] = reinterpret_cast<u64>(device_malloc(object_bytes));
  }
};

inline namespace HR_TARGET {

// The usual distance between malloc's objects. Dividing its heap by this flatters it, but filling
// that heap until it refuses takes too long.
inline f64 malloc_footprint(Rig& rig, u32 object_bytes) {
  constexpr u32 count = 4096;
  const Buffer table = rig.zeroed(count * sizeof(u64));
  rig.each(count, MallocEach{object_bytes, table.as<u64>()});
  std::vector<u64> addresses = rig.memory.download(table.as<u64>(), count);
  using Work = Entries<OnMalloc>;
  rig.each(count, Work{{}, table.as<u32*>(), nullptr, count, Work::clear});
  std::ranges::sort(addresses);
  rig.check(addresses[0] != 0, "malloc has room");
  std::vector<f64> gaps;
  for (u32 i = 1; i < count; ++i) gaps.push_back(static_cast<f64>(addresses[i] - addresses[i - 1]));
  return median(gaps);
}

template <class Allocator>
class Table {
 public:
  using Work = Entries<Allocator>;

  Table(Rig& rig, Allocator allocator, u32 size)
      : rig_(rig),
        pointers_(rig.zeroed(size * sizeof(typename Work::Pointer))),
        total_(rig.zeroed(sizeof(u32))),
        work_{allocator, pointers_.as<typename Work::Pointer>(), total_.as<u32>(), size} {}

  // Millions of entries a second.
  f64 run(typename Work::Action action) {
    work_.action = action;
    ++work_.round;
    return work_.size / rig_.seconds([this] { rig_.each(work_.size, work_); }) / 1e6;
  }

  u32 intact_objects() {
    rig_.stream().fill(total_.data(), 0, sizeof(u32));
    run(Work::count);
    return rig_.memory.download(total_.as<u32>(), 1)[0];
  }

 private:
  Rig& rig_;
  Buffer pointers_;
  Buffer total_;
  Work work_;
};

template <class Allocator>
void measure_rates(Rig& rig, const char* subject, Allocator allocator, u32 objects) {
  using Work = Entries<Allocator>;
  constexpr int rounds = 3;
  Table table(rig, allocator, objects);
  std::vector<f64> created, destroyed, replaced;
  for (int round = 0; round < rounds; ++round) {
    created.push_back(table.run(Work::fill));
    rig.check(table.intact_objects() == objects, "every object is created");
    destroyed.push_back(table.run(Work::clear));
  }
  table.run(Work::fill);
  for (int round = 0; round < rounds; ++round) replaced.push_back(table.run(Work::replace));
  rig.check(table.intact_objects() == objects, "every object is replaced");
  table.run(Work::clear);
  rig.report("allocate, M/s", subject, median(created));
  rig.report("free, M/s", subject, median(destroyed));
  rig.report("churn, M/s", subject, median(replaced));
}

inline void measure_usable_share(Rig& rig, heap::Heap<Particle>& particles) {
  using Work = Entries<OnHeap>;
  const auto entries = static_cast<u32>(particles.bytes() / particle_bytes);
  Table table(rig, OnHeap{particles.view()}, entries);
  table.run(Work::fill);
  rig.report("usable, %", "heap", 100.0 * table.intact_objects() / entries);
  table.run(Work::thin_out);
  table.run(Work::fill);
  rig.report("usable after freeing 90%, %", "heap", 100.0 * table.intact_objects() / entries);
  table.run(Work::clear);
}

inline void measure_allocation(Rig& rig) {
  const u32 objects = rig.settings.objects;
  heap::Heap<Particle> particles(std::size_t{objects} * particle_bytes * 5 / 4, rig.memory);
  measure_rates(rig, "heap", OnHeap{particles.view()}, objects);
  measure_usable_share(rig, particles);
  const heap::Statistics end = particles.statistics();
  rig.check(end.free_blocks == end.blocks, "every block comes free");

  if (const std::size_t bytes = malloc_heap_bytes(); bytes > 0) {
    measure_rates(rig, "malloc", OnMalloc{},
                  static_cast<u32>(std::bit_floor(bytes / particle_bytes / 8)));
    rig.report("usable, %", "malloc",
               100.0 * particle_bytes / malloc_footprint(rig, particle_bytes));
  }
}

}  // namespace HR_TARGET
}  // namespace headrace::bench
