// The PLAIN encoding, and BYTE_STREAM_SPLIT, which is its transpose.
#include "headrace/io/parquet/kernels/output.hpp"

namespace headrace::parquet {
namespace {

// The block stores `load(index)` for every value, neighbouring threads taking neighbouring values.
template <class T, class Load>
HR_DEVICE void store_all(const Page& page, const Load& load) {
  for (u32 first = thread_index(); first < page.take; first += values_in_flight * page_threads) {
    T values[values_in_flight];
    HR_UNROLL
    for (u32 k = 0; k < values_in_flight; ++k) {
      values[k] = load(lesser(first + k * page_threads, page.take - 1));
    }
    HR_UNROLL
    for (u32 k = 0; k < values_in_flight; ++k) {
      if (first + k * page_threads < page.take) store(page, first + k * page_threads, values[k]);
    }
  }
}

HR_DEVICE Fault store_fixed(const Page& page, u32 index, const u8* bytes) {
  const ValueFormat& format = page.format;
  if (format.is_integer()) {
    return store_integer(page, index, load_little_endian<u64>(bytes, format.stored_width));
  }
  if (format.kind != ValueKind::int96) return store_bytes(page, index, bytes, format.stored_width);
  const auto nanoseconds = static_cast<i64>(load_little_endian<u64>(bytes));
  store(page, index, convert_int96(format, nanoseconds, load_little_endian<u32>(bytes + 8)));
  return Fault::none;
}

// `values` is the first value taken. The common conversions have loops of their own.
HR_DEVICE Fault convert_fixed(const Page& page, const u8* values) {
  const ValueFormat& format = page.format;
  const u32 width = format.stored_width;
  const auto at = [=](u32 index) { return values + u64{index} * width; };
  Fault fault = Fault::none;
  if (format.copies_bits() && width == sizeof(u64)) {
    store_all<u64>(page, [=](u32 i) { return load_little_endian<u64>(at(i)); });
  } else if (format.copies_bits()) {
    store_all<u32>(page, [=](u32 i) { return load_little_endian<u32>(at(i)); });
  } else if (format.kind == ValueKind::decimal && width <= 8 && format.output_width == 8) {
    store_all<i64>(page, [=](u32 i) { return load_big_endian(at(i), width); });
  } else {
    for (u32 i = thread_index(); i < page.take; i += page_threads) {
      fault = greater(fault, store_fixed(page, i, at(i)));
    }
  }
  return fault;
}

struct DecodePlain {
  using Args = PageArgs;
  using Shared = NoShared;
  static constexpr u32 threads = page_threads;

  static HR_DEVICE void run(const Args& args, Shared& /*shared*/) {
    const Page page = args.pages[block_index()];
    if (page.take == 0) return;
    const u64 width = page.format.stored_width;
    const u64 end = u64{page.skip} + page.take;
    const bool is_boolean = page.format.kind == ValueKind::boolean;
    if ((is_boolean ? divide_up<u64>(end, 8) : end * width) > page.values_bytes) {
      report(args, page, Fault::values_end_early);
    } else if (is_boolean) {
      store_all<u8>(page, [&](u32 i) {
        const u32 bit = page.skip + i;
        return static_cast<u8>(page.values[bit / 8] >> bit % 8 & 1);
      });
    } else {
      report(args, page, convert_fixed(page, page.values + page.skip * width));
    }
  }
};

// A block first gathers its page's values into the spare bytes, where strings may go on pointing.
struct DecodeByteStreamSplit {
  using Args = PageArgs;
  using Shared = NoShared;
  static constexpr u32 threads = page_threads;

  static HR_DEVICE void run(const Args& args, Shared& /*shared*/) {
    const Page page = args.pages[block_index()];
    if (page.take == 0) return;
    const u32 width = page.format.stored_width;
    const u32 stream_bytes = page.values_bytes / width;
    if (page.values_bytes % width != 0 || page.skip + page.take > stream_bytes) {
      report(args, page, Fault::values_end_early);
      return;
    }
    for (u32 byte = thread_index(); byte < page.take * width; byte += threads) {
      page.spare[byte] = page.values[byte % width * stream_bytes + page.skip + byte / width];
    }
    sync_block();
    report(args, page, convert_fixed(page, page.spare));
  }
};

// Each length tells where the next one is. So the block copies a window of the page to shared
// memory, one thread hops through the lengths in it, and then every thread takes a string.
struct DecodePlainByteArrays {
  using Args = PageArgs;
  static constexpr u32 threads = page_threads;
  static constexpr u32 window_words = 2048;
  static constexpr u32 max_strings = 512;
  static constexpr u32 length_bytes = sizeof(u32);
  struct Shared {
    u32 window[window_words];
    u32 offsets[max_strings + 1];  // Of the lengths, in the page.
    u32 strings;
  };

  // The window's first `lead` bytes come before `offset`. Finds no strings if the next is damaged.
  static HR_DEVICE void find_strings(const Page& page, u32 offset, u32 lead, u32 wanted,
                                     Shared& shared) {
    u32 strings = 0;
    for (u32 place = lead; strings < wanted && place <= sizeof(shared.window) - length_bytes;) {
      const u32 left = page.values_bytes - offset;
      if (left < length_bytes) break;
      const u32 size =
          funnel_right(shared.window[place / 4], shared.window[(place + 3) / 4], 8 * (place % 4));
      if (size > left - length_bytes) break;
      shared.offsets[strings++] = offset;
      offset += length_bytes + size;
      place += length_bytes + size;
    }
    shared.offsets[strings] = offset;
    shared.strings = strings;
  }

  static HR_DEVICE Fault decode(const Page& page, Shared& shared) {
    const u32 end = page.skip + page.take;
    Fault fault = Fault::none;
    for (u32 done = 0, offset = 0; done < end;) {
      if (offset == page.values_bytes) return Fault::values_end_early;
      const auto lead = static_cast<u32>(reinterpret_cast<u64>(page.values + offset) % 4);
      const auto* words = reinterpret_cast<const u32*>(page.values + offset - lead);
      const u32 word_count = lesser(divide_up(page.values_bytes - offset + lead, 4U), window_words);
      for (u32 i = thread_index(); i < word_count; i += threads) shared.window[i] = words[i];
      sync_block();
      if (thread_index() == 0) {
        find_strings(page, offset, lead, lesser(end - done, max_strings), shared);
      }
      sync_block();
      const u32 strings = shared.strings;
      if (strings == 0) return Fault::bad_lengths;
      for (u32 i = thread_index(); i < strings; i += threads) {
        if (done + i < page.skip) continue;
        const u32 start = shared.offsets[i] + length_bytes;
        fault = greater(fault, store_bytes(page, done + i - page.skip, page.values + start,
                                           shared.offsets[i + 1] - start));
      }
      done += strings;
      offset = shared.offsets[strings];
    }
    return fault;
  }

  static HR_DEVICE void run(const Args& args, Shared& shared) {
    const Page page = args.pages[block_index()];
    if (page.take > 0) report(args, page, decode(page, shared));
  }
};

}  // namespace

HR_BLOCK_KERNEL(plain_kernel, DecodePlain);
HR_BLOCK_KERNEL(byte_stream_split_kernel, DecodeByteStreamSplit);
HR_BLOCK_KERNEL(plain_byte_array_kernel, DecodePlainByteArrays);

}  // namespace headrace::parquet
