// The encodings whose values are hybrid runs: dictionary indexes and RLE booleans.
#include "headrace/io/parquet/kernels/hybrid.hpp"

namespace headrace::parquet {
namespace {

// Looks indexes up in a dictionary that is already in the column's type, or keeps them as codes.
// It is for pages whose rows are all wanted.
template <class T, bool KeepsCodes = false>
struct IndexSink {
  const Page& page;
  u32 greatest_index = 0;

  HR_DEVICE T fetch(u32 index) {
    greatest_index = greater(greatest_index, index);
    const u32 safe_index = lesser(index, page.dictionary_size - 1);
    if constexpr (KeepsCodes) {
      return page.first_code + safe_index;
    } else {
      return reinterpret_cast<const T*>(page.dictionary)[safe_index];
    }
  }
  HR_DEVICE void put(u32 index, const T& value) const {
    reinterpret_cast<T*>(page.output)[row_in_page(page, index)] = value;
  }
};

// Where only some rows are wanted, it looks up only their indexes.
struct SparseIndexSink {
  const Page& page;
  u32 greatest_index = 0;

  HR_DEVICE u32 fetch(u32 index) {
    greatest_index = greater(greatest_index, index);
    return lesser(index, page.dictionary_size - 1);
  }

  template <class T>
  HR_DEVICE void look_up(u32 row, u32 entry) const {
    reinterpret_cast<T*>(page.output)[row] = reinterpret_cast<const T*>(page.dictionary)[entry];
  }

  HR_DEVICE void put(u32 index, u32 entry) const {
    const u32 row = output_row(page, index);
    if (row == no_row) return;
    if (page.dictionary == nullptr) {
      reinterpret_cast<u32*>(page.output)[row] = page.first_code + entry;
      return;
    }
    switch (page.format.output_width) {
      case 1: look_up<u8>(row, entry); break;
      case 2: look_up<u16>(row, entry); break;
      case 4: look_up<u32>(row, entry); break;
      case 8: look_up<u64>(row, entry); break;
      default: look_up<u128>(row, entry);
    }
  }
};

template <class Sink>
HR_DEVICE Fault decode_indexes(const Page& page, HybridShared& shared) {
  if (page.values_bytes == 0) return Fault::values_end_early;
  if (page.dictionary_size == 0) return Fault::index_out_of_range;
  Sink sink{page};
  const HybridRuns runs{page.values + 1, page.values_bytes - 1, page.values[0], page.skip,
                        page.take};
  if (runs.width == 0) {
    const auto only_value = sink.fetch(0);
    for (u32 i = thread_index(); i < page.take; i += page_threads) sink.put(i, only_value);
  } else if (runs.width > 32 || !decode_hybrid(runs, shared, sink)) {
    return Fault::bad_runs;
  }
  return sink.greatest_index < page.dictionary_size ? Fault::none : Fault::index_out_of_range;
}

struct DecodeIndexes {
  using Args = PageArgs;
  using Shared = HybridShared;
  static constexpr u32 threads = page_threads;
  static constexpr int min_blocks = 4;

  static HR_DEVICE Fault decode(const Page& page, Shared& shared) {
    if (!page.wanted.is_all()) return decode_indexes<SparseIndexSink>(page, shared);
    if (page.dictionary == nullptr) return decode_indexes<IndexSink<u32, true>>(page, shared);
    switch (page.format.output_width) {
      case 1: return decode_indexes<IndexSink<u8>>(page, shared);
      case 2: return decode_indexes<IndexSink<u16>>(page, shared);
      case 4: return decode_indexes<IndexSink<u32>>(page, shared);
      case 8: return decode_indexes<IndexSink<u64>>(page, shared);
      default: return decode_indexes<IndexSink<u128>>(page, shared);
    }
  }

  static HR_DEVICE void run(const Args& args, Shared& shared) {
    const Page page = args.pages[block_index()];
    if (page.take > 0) report(args, page, decode(page, shared));
  }
};

struct BooleanSink {
  const Page& page;

  static HR_DEVICE u8 fetch(u32 value) { return value != 0 ? 1 : 0; }
  HR_DEVICE void put(u32 index, u8 value) const { store(page, index, value); }
};

struct DecodeRleBooleans {
  using Args = PageArgs;
  using Shared = HybridShared;
  static constexpr u32 threads = page_threads;

  static HR_DEVICE void run(const Args& args, Shared& shared) {
    const Page page = args.pages[block_index()];
    if (page.take == 0) return;
    HybridRuns runs{nullptr, 0, 1, page.skip, page.take};
    BooleanSink sink{page};
    if (!find_prefixed_runs(page.values, page.values_bytes, runs) ||
        !decode_hybrid(runs, shared, sink)) {
      report(args, page, Fault::bad_runs);
    }
  }
};

}  // namespace

HR_BLOCK_KERNEL(dictionary_index_kernel, DecodeIndexes);
HR_BLOCK_KERNEL(rle_boolean_kernel, DecodeRleBooleans);

}  // namespace headrace::parquet
