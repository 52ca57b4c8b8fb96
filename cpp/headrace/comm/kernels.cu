#include "headrace/comm/kernels.hpp"

#include "headrace/column/string_view.hpp"
#include "headrace/device/kernel.hpp"

namespace headrace::comm {
namespace {

// A thread checks eight flags.
struct CheckFlags {
  struct Args {
    const u64* words;
    u64 bytes;
    u32* fault;
  };

  static HR_DEVICE void run(const Args& args, i64 word) {
    const u64 unused_bytes = sizeof(u64) - lesser<u64>(sizeof(u64), args.bytes - (word * 8));
    if ((args.words[word] & (0xfefefefefefefefe >> (8 * unused_bytes))) != 0) *args.fault = 1;
  }
};

// A thread checks one view. Packing has zeroed those of null rows.
struct CheckViews {
  struct Args {
    const StringView* views;
    u64 heap;
    u64 heap_bytes;
    u32* fault;
  };

  static HR_DEVICE void run(const Args& args, i64 row) {
    const StringView view = args.views[row];
    if (view.is_inline()) return;
    const u64 offset = view.rest - args.heap;
    if (offset > args.heap_bytes || view.size > args.heap_bytes - offset) *args.fault = 1;
  }
};

// A thread combines one word.
struct ReduceWords {
  struct Args {
    i64* words;
    const i64* others;
    Reduction reduction;
  };

  static HR_DEVICE void run(const Args& args, i64 i) {
    args.words[i] = reduce(args.reduction, args.words[i], args.others[i]);
  }
};

}  // namespace

HR_MAP_KERNEL(check_flags_kernel, CheckFlags);
HR_MAP_KERNEL(check_views_kernel, CheckViews);
HR_MAP_KERNEL(reduce_words_kernel, ReduceWords);

#ifndef __CUDACC__

void check_flags(Stream& stream, const Buffer& flags, u32* fault) {
  launch(stream, check_flags_kernel, divide_up(flags.size(), sizeof(u64)),
         {flags.as<u64>(), flags.size(), fault});
}

void check_views(Stream& stream, const Buffer& views, u64 heap, u64 heap_bytes, u32* fault) {
  launch(stream, check_views_kernel, views.size() / sizeof(StringView),
         {views.as<StringView>(), heap, heap_bytes, fault});
}

void reduce_into(Stream& stream, const Buffer& words, const Buffer& others, Reduction reduction) {
  launch(stream, reduce_words_kernel, words.size() / sizeof(i64),
         {words.as<i64>(), others.as<i64>(), reduction});
}

#endif

}  // namespace headrace::comm
