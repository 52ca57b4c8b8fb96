// What a pass over one field costs, and what a parallel_do costs that has almost nothing to do.
#pragma once

#include "bench/heap/allocation.hpp"

namespace headrace::bench {

struct Number {
  HR_DEVICE void operator()(const Particle& particle, u32 index) const { particle.number = index; }
  HR_DEVICE u32 operator()(const Particle& particle) const { return particle.number; }
};

struct Increment {
  HR_DEVICE void operator()(const Particle& particle) const { ++particle.number; }
};

struct IncrementEvery {
  u32* words;
  u32 stride;

  HR_DEVICE void operator()(i64 index) const { ++words[index * stride]; }
};

inline namespace HR_TARGET {

inline constexpr u32 timed_passes = heap::targets_gpu ? 20 : 1;

// After one pass that is not timed.
template <class Pass>
f64 microseconds_each(const Rig& rig, const Pass& pass) {
  pass();
  const f64 seconds = rig.seconds([&] {
    for (u32 i = 0; i < timed_passes; ++i) pass();
  });
  return 1e6 * seconds / timed_passes;
}

inline f64 time_heap_pass(Rig& rig, u64 objects, std::size_t bytes) {
  heap::Heap<Particle> particles(bytes, rig.memory);
  rig.check(particles.create_many<Particle>(objects, Number{}), "the objects fit");
  const f64 time = microseconds_each(rig, [&] { particles.parallel_do<Particle>(Increment{}); });
  rig.check(particles.reduce<Particle>(u64{0}, Number{}) ==
                (objects * (objects - 1) / 2) + (objects * (timed_passes + 1)),
            "each pass visits each object once");
  return time;
}

inline void measure_passes(Rig& rig) {
  const u32 objects = rig.settings.objects;
  const std::size_t bytes = std::size_t{objects} * particle_bytes;
  const char* measure = "one field, us";
  rig.report(measure, "heap", time_heap_pass(rig, objects, bytes * 5 / 4));
  for (const u32 stride : {particle_bytes / u32{sizeof(u32)}, 1U}) {
    const Buffer array = rig.zeroed(sizeof(u32) * objects * stride);
    const IncrementEvery work{array.as<u32>(), stride};
    rig.report(measure, stride == 1 ? "static arrays" : "array of structures",
               microseconds_each(rig, [&] { rig.each(objects, work); }));
  }
  for (const std::size_t size : {bytes / 8, bytes, bytes * 8}) {
    rig.report(join_text("one block in ", static_cast<f64>(size) / (1 << 20), " MiB, us"), "heap",
               time_heap_pass(rig, heap::detail::word_bits, size));
  }
}

}  // namespace HR_TARGET
}  // namespace headrace::bench
