// Wa-Tor on the heap beside the other ways to store it: time, fragmentation and size.
#pragma once

#include <cmath>

#include "bench/heap/allocation.hpp"
#include "bench/heap/wator_cells.hpp"
#include "examples/wator.hpp"

namespace headrace::bench {
inline namespace HR_TARGET {

// Past the fish's first boom, which is the most crowded that the ocean gets.
inline constexpr u32 boom_steps = 50;

// The most animals that a step ends with, or zero if they do not fit.
inline u64 peak_animals(const Rig& rig, u32 side, std::size_t bytes) {
  wator::World world(side, side, bytes, rig.memory);
  u64 peak = 0;
  for (u32 step = 0; step < boom_steps && world.fits(); ++step) {
    world.step(false);
    peak = greater(peak, world.statistics().objects());
  }
  return world.fits() ? peak : 0;
}

inline void measure_largest_wator(Rig& rig) {
  const std::size_t bytes = malloc_heap_bytes();
  if (bytes == 0) return;
  u32 side = 0;
  f64 animals_per_cell = 0;
  for (auto too_large = static_cast<u32>(std::sqrt(bytes));
       too_large - side > too_large / 100 + 1;) {
    const u32 middle = (side + too_large) / 2;
    const u64 peak = peak_animals(rig, middle, bytes);
    (peak > 0 ? side : too_large) = middle;
    if (peak > 0) animals_per_cell = static_cast<f64>(peak) / middle / middle;
  }
  const f64 malloc_cells =
      static_cast<f64>(bytes) / malloc_footprint(rig, sizeof(AnimalRecord)) / animals_per_cell;
  const std::string measure = join_text("most cells in ", bytes >> 20, " MiB, thousands");
  rig.report(measure, "heap", side * side / 1e3);
  rig.report(measure, "malloc", malloc_cells / 1e3);

  constexpr u32 small_side = 128;
  const CellRun run = run_in_cells<InMalloc>(rig, small_side, small_side, boom_steps);
  wator::World world(small_side, small_side, bytes, rig.memory);
  const f64 seconds = rig.seconds([&] {
    for (u32 step = 0; step < boom_steps; ++step) world.step(false);
  });
  rig.check(run.totals.fingerprint == world.census().fingerprint, "both end in the same world");
  rig.report("a step of 128 x 128 cells, ms", "heap", 1e3 * seconds / boom_steps);
  rig.report("a step of 128 x 128 cells, ms", "malloc", 1e3 * run.seconds / boom_steps);
}

inline void measure_wator(Rig& rig) {
  const u32 width = rig.settings.width;
  const u32 height = rig.settings.height;
  const u32 steps = rig.settings.steps;
  const std::size_t bytes = wator::ample_heap_bytes(width, height);
  const char* measure = "a step, ms";

  const CellRun arrays = run_in_cells<InArrays>(rig, width, height, steps);
  const auto report = [&](const char* subject, u64 fingerprint, f64 seconds) {
    rig.check(fingerprint == arrays.totals.fingerprint, "all versions end in the same world");
    rig.report(measure, subject, 1e3 * seconds / steps);
  };
  for (const bool sorts : {false, true}) {
    const char* subject = sorts ? "heap, sorted" : "heap";
    // The first run also loads the kernels.
    wator::World watched(width, height, bytes, rig.memory);
    f64 fragmentation = 0;
    f64 within_a_step = 0;
    u64 animals = 0;
    for (u32 step = 0; step < steps; ++step) {
      watched.move();
      const auto slots = static_cast<f64>(watched.statistics().slots());
      watched.prepare(sorts);
      const heap::Statistics now = watched.statistics();
      within_a_step = greater(within_a_step, 1 - (static_cast<f64>(now.objects()) / slots));
      fragmentation = greater(fragmentation, now.fragmentation());
      animals += now.objects();
    }
    wator::World world(width, height, bytes, rig.memory);
    const f64 seconds = rig.seconds([&] {
      for (u32 step = 0; step < steps; ++step) world.step(sorts);
    });
    const wator::Census census = world.census();
    rig.check(world.fits() && census.misplaced == 0, "every animal is in its cell");
    report(subject, census.fingerprint, seconds);
    rig.report("most fragmentation after a step, %", subject, 100 * fragmentation);
    rig.report("most fragmentation within a step, %", subject, 100 * within_a_step);
    rig.report("animals on average, thousands", subject, static_cast<f64>(animals) / steps / 1e3);
  }
  report("static arrays", arrays.totals.fingerprint, arrays.seconds);
  const CellRun structures = run_in_cells<InStructures>(rig, width, height, steps);
  report("array of structures", structures.totals.fingerprint, structures.seconds);
}

}  // namespace HR_TARGET
}  // namespace headrace::bench
