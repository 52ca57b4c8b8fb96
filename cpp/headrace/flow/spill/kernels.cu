#include "headrace/flow/spill/kernels.hpp"

#include "headrace/column/string_view.hpp"
#include "headrace/device/kernel.hpp"

namespace headrace::spill {
namespace {

// A thread finds the range that holds one view's text. A null's view may hold anything, and is
// never followed.
struct RelocateViews {
  struct Args {
    StringView* views;
    const HeapRange* ranges;
    u32 range_count;
    u64 copy;
  };

  static HR_DEVICE void run(const Args& args, i64 row) {
    StringView& view = args.views[row];
    if (view.is_inline()) return;
    const HeapRange* range = args.ranges;
    for (u32 count = args.range_count; count > 1; count -= count / 2) {
      if (range[count / 2].begin <= view.rest) range += count / 2;
    }
    view.rest += args.copy + range->offset - range->begin;
  }
};

}  // namespace

HR_MAP_KERNEL(relocate_views_kernel, RelocateViews);

#ifndef __CUDACC__

void relocate_views(Stream& stream, const Buffer& views, const Buffer& ranges, const Buffer& copy) {
  launch(stream, relocate_views_kernel, static_cast<i64>(views.size() / sizeof(StringView)),
         {views.as<StringView>(), ranges.as<HeapRange>(),
          static_cast<u32>(ranges.size() / sizeof(HeapRange)), reinterpret_cast<u64>(copy.data())});
}

#endif

}  // namespace headrace::spill
