#include "headrace/device/atomics.hpp"
#include "headrace/device/compare.hpp"

namespace headrace {
namespace {

struct CompareBytes {
  using Args = CompareArgs;
  static HR_DEVICE void run(const Args& args, i64 i) {
    if (args.left[i] != args.right[i]) atomic_raise(args.differs, 1U);
  }
};

}  // namespace

HR_MAP_KERNEL(compare_bytes_kernel, CompareBytes);

}  // namespace headrace
