// The three delta encodings. A block goes through its page a tile at a time, a value a thread.
#include "headrace/io/parquet/kernels/delta_stream.hpp"

namespace headrace::parquet {
namespace {

struct DeltaShared {
  u64 sums[page_warps];
};

struct DecodeDeltaIntegers {
  using Args = PageArgs;
  using Shared = DeltaShared;
  static constexpr u32 threads = page_threads;

  static HR_DEVICE void run(const Args& args, Shared& shared) {
    const Page page = args.pages[block_index()];
    if (page.take == 0) return;
    const u32 end = page.skip + page.take;
    DeltaStream stream(page.values, page.values_bytes, end);
    Fault fault = Fault::none;
    for (u32 tile = 0; tile < end && stream.fault() == Fault::none; tile += threads) {
      const u64 bits = stream.next_tile(shared.sums);
      const u32 i = tile + thread_index();
      if (i >= page.skip && i < end) {
        fault = greater(fault, store_integer(page, i - page.skip, bits));
      }
    }
    report(args, page, greater(fault, stream.fault()));
  }
};

struct Bytes {
  const u8* start;
  u32 size;
};

// DELTA_LENGTH_BYTE_ARRAY: all the lengths, and then all the bytes.
class LengthsAndBytes {
 public:
  HR_DEVICE LengthsAndBytes(const u8* bytes, u32 size, u32 needed)
      : lengths_(bytes, size, needed), cursor_{bytes, size} {
    DeltaStream ahead = lengths_;
    cursor_.offset = ahead.skip_to_end();
    fault_ = ahead.fault();
  }

  [[nodiscard]] HR_DEVICE Fault fault() const { return fault_; }

  // This thread's string of the next tile: an empty one if it wants none, or after a fault.
  HR_DEVICE Bytes next_tile(bool is_wanted, u64 (&scratch)[page_warps]) {
    const auto length = static_cast<u32>(lengths_.next_tile(scratch));
    const u32 size = is_wanted ? length : 0;
    const BlockSum<u64> sum = block_exclusive_sum<u64>(size, scratch);
    if (sum.total > cursor_.left()) {
      fault_ = Fault::bad_lengths;
      return {cursor_.bytes, 0};
    }
    const u8* start = cursor_.bytes + cursor_.offset + sum.before;
    cursor_.advance_at_most(sum.total);
    return {start, size};
  }

 private:
  DeltaStream lengths_;
  ByteCursor cursor_;
  Fault fault_;
};

struct DecodeDeltaLengths {
  using Args = PageArgs;
  using Shared = DeltaShared;
  static constexpr u32 threads = page_threads;

  static HR_DEVICE void run(const Args& args, Shared& shared) {
    const Page page = args.pages[block_index()];
    if (page.take == 0) return;
    const u32 end = page.skip + page.take;
    LengthsAndBytes strings(page.values, page.values_bytes, end);
    Fault fault = Fault::none;
    for (u32 tile = 0; tile < end && strings.fault() == Fault::none; tile += threads) {
      const u32 i = tile + thread_index();
      const Bytes string = strings.next_tile(i < end, shared.sums);
      if (i >= page.skip && i < end) {
        fault = greater(fault, store_bytes(page, i - page.skip, string.start, string.size));
      }
    }
    report(args, page, greater(fault, strings.fault()));
  }
};

// DELTA_BYTE_ARRAY: each string is a prefix of the one before it, and a suffix of its own.
// It runs twice. The first run checks the lengths and claims room in the heap; in the second, each
// thread gathers its string from the suffixes before it in the tile, so none waits for another.
template <bool Measures>
struct DecodeDeltaByteArrays {
  using Args = PageArgs;
  static constexpr u32 threads = page_threads;
  struct Shared {
    u64 sums[page_warps];
    u32 prefixes[threads];
    Bytes suffixes[threads];
    Bytes last_string;  // Of the tile before.
  };

  static HR_DEVICE void gather(const Shared& shared, u8* string, u32 size) {
    for (u32 source = thread_index() + 1; source-- > 0 && size > 0;) {
      const u32 prefix = shared.prefixes[source];
      const u8* suffix = shared.suffixes[source].start;
      for (; size > prefix; --size) string[size - 1] = suffix[size - 1 - prefix];
    }
    for (u32 i = 0; i < size; ++i) string[i] = shared.last_string.start[i];
  }

  static HR_DEVICE bool has_possible_length(const Page& page, const Shared& shared) {
    const u32 thread = thread_index();
    const u64 before = thread == 0
                           ? shared.last_string.size
                           : u64{shared.prefixes[thread - 1]} + shared.suffixes[thread - 1].size;
    const u64 size = u64{shared.prefixes[thread]} + shared.suffixes[thread].size;
    const u32 fixed_size = page.format.stored_width;
    return shared.prefixes[thread] <= before && (fixed_size == 0 || size == fixed_size);
  }

  static HR_DEVICE Fault decode(const Args& args, const Page& page, Shared& shared, u64& used) {
    const u32 end = page.skip + page.take;
    DeltaStream prefixes(page.values, page.values_bytes, end);
    DeltaStream ahead = prefixes;
    const u32 prefix_bytes = ahead.skip_to_end();
    if (ahead.fault() != Fault::none) return ahead.fault();
    LengthsAndBytes suffixes(page.values + prefix_bytes, page.values_bytes - prefix_bytes, end);
    if (thread_index() == 0) shared.last_string = {nullptr, 0};
    Fault fault = Fault::none;
    for (u32 tile = 0; tile < end && suffixes.fault() == Fault::none; tile += threads) {
      const u32 i = tile + thread_index();
      const auto prefix = static_cast<u32>(prefixes.next_tile(shared.sums));
      const Bytes suffix = suffixes.next_tile(i < end, shared.sums);
      shared.prefixes[thread_index()] = prefix;
      shared.suffixes[thread_index()] = suffix;
      const u32 size = i < end ? prefix + suffix.size : 0;
      const BlockSum<u64> sum = block_exclusive_sum<u64>(size, shared.sums);
      u8* string = nullptr;
      if constexpr (Measures) {
        if (i < end && !has_possible_length(page, shared)) fault = Fault::bad_lengths;
      } else if (i < end) {
        string = args.heap + page.heap_offset + used + sum.before;
        gather(shared, string, size);
        if (i >= page.skip) fault = greater(fault, store_bytes(page, i - page.skip, string, size));
      }
      used += sum.total;
      sync_block();
      if (thread_index() == threads - 1) shared.last_string = {string, size};
    }
    return greater(fault, suffixes.fault());
  }

  // The second run takes place only if the first found no fault.
  static HR_DEVICE void run(const Args& args, Shared& shared) {
    const Page page = args.pages[block_index()];
    if (page.take == 0) return;
    u64 used = 0;
    report(args, page, decode(args, page, shared, used));
    if constexpr (Measures) {
      // The cap keeps the total from wrapping, and is far above any heap that the host accepts.
      const u64 claim = lesser(used, u64{1} << 36);
      sync_block();
      if (thread_index() != 0) return;
      args.pages[block_index()].heap_offset = atomic_add(&args.status->heap_bytes, claim);
    }
  }
};

using MeasureDeltaByteArrays = DecodeDeltaByteArrays<true>;
using BuildDeltaByteArrays = DecodeDeltaByteArrays<false>;

}  // namespace

HR_BLOCK_KERNEL(delta_integer_kernel, DecodeDeltaIntegers);
HR_BLOCK_KERNEL(delta_length_kernel, DecodeDeltaLengths);
HR_BLOCK_KERNEL(measure_delta_byte_array_kernel, MeasureDeltaByteArrays);
HR_BLOCK_KERNEL(delta_byte_array_kernel, BuildDeltaByteArrays);

}  // namespace headrace::parquet
