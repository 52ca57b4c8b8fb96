// The benchmark of the object heap. docs/heap.md describes each measurement.
#pragma once

#include <string>
#include <tuple>
#include <vector>

#include "headrace/device/device.hpp"

namespace headrace::bench {

struct HeapSettings {
  std::string part;
  u32 objects;  // A power of two.
  u32 width;    // Of Wa-Tor's ocean.
  u32 height;
  u32 steps;
};

// What was measured and in which unit, of what, and its value.
using Figure = std::tuple<std::string, std::string, f64>;

inline namespace on_gpu {
std::vector<Figure> measure_heap(Device& device, const HeapSettings& settings);
}
inline namespace on_host {
std::vector<Figure> measure_heap(Device& device, const HeapSettings& settings);
}

// Throws if a result is wrong.
inline std::vector<Figure> measure_heap_on(Device& device, const HeapSettings& settings) {
#ifdef HEADRACE_WITH_CUDA
  if (!device.is_host()) return on_gpu::measure_heap(device, settings);
#endif
  return on_host::measure_heap(device, settings);
}

}  // namespace headrace::bench
