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

// Neighbouring threads share a slice, and take its vectors in turn.
struct GatherSlices {
  static constexpr u32 threads_per_slice = 256;
  struct Args {
    const Move* moves;
    u8* target;
  };

  static HR_DEVICE void run(const Args& args, i64 index) {
    const Move move = args.moves[index / threads_per_slice];
    const auto* from = reinterpret_cast<const u128*>(move.source);
    auto* to = reinterpret_cast<u128*>(args.target + move.offset);
    for (u64 i = index % threads_per_slice; i < move.bytes / sizeof(u128); i += threads_per_slice) {
      to[i] = from[i];
    }
  }
};

}  // namespace

HR_MAP_KERNEL(relocate_views_kernel, RelocateViews);
HR_MAP_KERNEL(gather_slices_kernel, GatherSlices);

#ifndef __CUDACC__

void relocate_views(Stream& stream, const Buffer& views, const Buffer& ranges, const Buffer& copy) {
  launch(stream, relocate_views_kernel, static_cast<i64>(views.size() / sizeof(StringView)),
         {views.as<StringView>(), ranges.as<HeapRange>(),
          static_cast<u32>(ranges.size() / sizeof(HeapRange)), reinterpret_cast<u64>(copy.data())});
}

void gather_slices(Stream& stream, const Buffer& moves, const Buffer& target) {
  launch(stream, gather_slices_kernel,
         static_cast<i64>(moves.size() / sizeof(Move) * GatherSlices::threads_per_slice),
         {moves.as<Move>(), target.data()});
}

#endif

}  // namespace headrace::spill
