// Compares two ranges of device memory where they lie.
#pragma once

#include "headrace/device/kernel.hpp"

namespace headrace {

struct CompareArgs {
  const u8* left;
  const u8* right;
  u32* differs;  // Starts as 0.
};

// An index for each byte.
extern const Kernel<CompareArgs> compare_bytes_kernel;

}  // namespace headrace
