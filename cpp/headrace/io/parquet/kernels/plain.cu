// The PLAIN encoding, and BYTE_STREAM_SPLIT, which is its transpose.
#include "headrace/device/simt.hpp"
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
  static constexpr int min_blocks = 4;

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

// Each length tells where the next one is, which one thread would take too long to follow. So the
// block copies a window of the page to shared memory, every thread guesses where the lengths are in
// a stripe of it, and the guesses are checked against each other. One thread hops on from the first
// wrong guess, of which text has next to none, and then every thread takes a string.
struct DecodePlainByteArrays {
  using Args = PageArgs;
  static constexpr u32 threads = page_threads;
  static constexpr u32 stripe_words = 8;
  static constexpr u32 window_words = threads * stripe_words;
  static constexpr u32 max_strings = 1024;
  static constexpr u32 length_bytes = sizeof(u32);
  struct Shared {
    u32 window[window_words];
    u32 offsets[max_strings + 1];  // Of the lengths, in the page.
    u32 sums[page_warps];
    u32 strings;
  };

  struct Window {
    u32 offset;  // Of the next length, in the page.
    u32 lead;    // How many of its bytes come before that.
    u32 words;

    [[nodiscard]] HR_DEVICE u32 place_of(u32 page_offset) const {
      return page_offset - offset + lead;
    }
  };

  static HR_DEVICE Window load_window(const Page& page, u32 offset, Shared& shared) {
    const auto lead = static_cast<u32>(reinterpret_cast<u64>(page.values + offset) % 4);
    const auto* words = reinterpret_cast<const u32*>(page.values + offset - lead);
    const u32 count = lesser(divide_up(page.values_bytes - offset + lead, 4U), window_words);
    u32 loaded[stripe_words];
    HR_UNROLL
    for (u32 k = 0; k < stripe_words; ++k) {
      loaded[k] = words[lesser(thread_index() + k * threads, count - 1)];
    }
    HR_UNROLL
    for (u32 k = 0; k < stripe_words; ++k) shared.window[thread_index() + k * threads] = loaded[k];
    sync_block();
    return {offset, lead, count};
  }

  static HR_DEVICE u32 length_at(const Shared& shared, u32 place) {
    return funnel_right(shared.window[place / 4], shared.window[(place + 3) / 4], 8 * (place % 4));
  }

  // A bit for each byte of the word that is zero.
  static HR_DEVICE u32 zero_bytes(u32 word) {
    const u32 high_bits = ~(((word & 0x7f7f'7f7fU) + 0x7f7f'7f7fU) | word) & 0x8080'8080U;
    return (high_bits >> 7) * 0x0102'0408U >> 24;
  }

  // A bit for each byte of the thread's stripe that looks like the start of a length, by two zero
  // bytes at its top and none after. The window's first length is no guess.
  static HR_DEVICE u32 guess_lengths(const Window& window, const Shared& shared) {
    u64 zeros = 0;
    HR_UNROLL
    for (u32 k = 0; k <= stripe_words; ++k) {
      const u32 word = thread_index() * stripe_words + k;
      if (word < window.words) zeros |= u64{zero_bytes(shared.window[word])} << 4 * k;
    }
    const auto guesses = static_cast<u32>(zeros >> 2 & zeros >> 3 & ~zeros >> 4);
    return thread_index() == 0 ? (guesses >> window.lead | 1) << window.lead : guesses;
  }

  // Lists the strings up to the first whose length does not lead to the next guess.
  static HR_DEVICE void list_guessed_strings(const Page& page, const Window& window, u32 wanted,
                                             Shared& shared) {
    u32 guesses = guess_lengths(window, shared);
    const BlockSum<u32> sum =
        block_exclusive_sum(static_cast<u32>(count_ones(guesses)), shared.sums);
    const u32 stripe = window.offset - window.lead + thread_index() * stripe_words * 4;
    for (u32 i = sum.before; guesses != 0 && i <= wanted; guesses &= guesses - 1) {
      shared.offsets[i++] = stripe + static_cast<u32>(trailing_zeros(guesses));
    }
    const u32 strings = lesser(sum.total - 1, wanted);
    if (thread_index() == 0) shared.strings = strings;
    sync_block();
    for (u32 i = thread_index(); i < strings; i += threads) {
      const u32 offset = shared.offsets[i];
      const u64 end = u64{offset} + length_bytes + length_at(shared, window.place_of(offset));
      if (end != shared.offsets[i + 1] || end > page.values_bytes) atomic_min(&shared.strings, i);
    }
    sync_block();
  }

  // Stops before a damaged string.
  static HR_DEVICE void list_further_strings(const Page& page, const Window& window, u32 wanted,
                                             Shared& shared) {
    u32 strings = shared.strings;
    u32 offset = shared.offsets[strings];
    while (strings < wanted && window.place_of(offset) <= sizeof(shared.window) - length_bytes) {
      const u32 left = page.values_bytes - offset;
      if (left < length_bytes) break;
      const u32 size = length_at(shared, window.place_of(offset));
      if (size > left - length_bytes) break;
      offset += length_bytes + size;
      shared.offsets[++strings] = offset;
    }
    shared.strings = strings;
  }

  static HR_DEVICE Fault decode(const Page& page, Shared& shared) {
    const u32 end = page.skip + page.take;
    Fault fault = Fault::none;
    for (u32 done = 0, offset = 0; done < end;) {
      if (offset == page.values_bytes) return Fault::values_end_early;
      const Window window = load_window(page, offset, shared);
      const u32 wanted = lesser(end - done, max_strings);
      list_guessed_strings(page, window, wanted, shared);
      if (thread_index() == 0) list_further_strings(page, window, wanted, shared);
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

// A block copies a page, a word a thread.
struct CopyPages {
  using Args = CopyPagesArgs;
  using Shared = NoShared;
  static constexpr u32 threads = page_threads;

  static HR_DEVICE void run(const Args& args, Shared& /*shared*/) {
    const codec::Chunk page = args.pages[block_index()];
    for (u32 offset = 8 * thread_index(); offset < page.output_bytes; offset += 8 * threads) {
      *reinterpret_cast<u64*>(page.output + offset) =
          load_little_endian<u64>(page.input + offset, lesser(page.output_bytes - offset, 8U));
    }
  }
};

}  // namespace

HR_BLOCK_KERNEL(copy_pages_kernel, CopyPages);
HR_BLOCK_KERNEL(plain_kernel, DecodePlain);
HR_BLOCK_KERNEL(byte_stream_split_kernel, DecodeByteStreamSplit);
HR_BLOCK_KERNEL(plain_byte_array_kernel, DecodePlainByteArrays);

}  // namespace headrace::parquet
