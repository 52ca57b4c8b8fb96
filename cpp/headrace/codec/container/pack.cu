#include "headrace/codec/container/kernels.hpp"
#include "headrace/codec/container/vectors.hpp"

namespace headrace::codec::container {
namespace {

HR_DEVICE const u8* content_of(const Packing& args, u32 chunk) {
  return args.content + (args.slice.first + chunk) * args.header.chunk_bytes;
}

HR_DEVICE u8* slot_of(const Packing& args, u32 chunk) {
  return args.slots + u64{chunk} * args.slot_bytes;
}

struct ListSlots {
  using Args = Packing;

  static HR_DEVICE void run(const Args& args, i64 index) {
    const auto chunk = static_cast<u32>(index);
    if (args.slice.first + chunk == 0) *args.totals = {};
    args.chunks[chunk] = {content_of(args, chunk), slot_of(args, chunk),
                          args.header.size_of(args.slice.first + chunk), args.slot_bytes};
  }
};

// A block takes a run of pieces, and finds their place by adding up the slice's earlier sizes
// itself, so no block waits for another. Its warps take turns to copy one round of loads each,
// adding it to the checksum on the way, so even small chunks keep many loads in flight.
struct Pack {
  using Args = Packing;
  static constexpr u32 threads = tuning::threads;
  static constexpr int min_blocks = 4;
  static constexpr u32 warps = threads / warp_lanes;
  static constexpr u32 turn_bytes = 16 * warp_lanes * loads_in_flight;
  struct Shared {
    u64 sums[warps];
  };

  static HR_DEVICE u64* index_entry(const Args& args, u64 chunk) {
    return reinterpret_cast<u64*>(args.container + index_offset(chunk));
  }

  // A chunk is stored unless the codec made it smaller.
  static HR_DEVICE u32 length_of(const Args& args, u32 chunk) {
    const u32 size = args.header.size_of(args.slice.first + chunk);
    const u32 compressed = args.sizes == nullptr ? 0 : args.sizes[chunk];
    return compressed == 0 ? size : lesser(compressed, size);
  }

  // Where a chunk starts, if the one before it is in the index.
  static HR_DEVICE u64 start_of(const Args& args, u64 chunk) {
    return chunk == 0 ? data_offset(args.header.chunks())
                      : padded(atomic_load(index_entry(args, chunk - 1)));
  }

  // Returns this thread's part of the checksum.
  static HR_DEVICE u64 copy_padded(const Args& args, u64 offset, const u8* from, u32 bytes) {
    auto* to = reinterpret_cast<Vector*>(args.container + offset);
    u64 sum = 0;
    const auto store = [&](u32 index, const Vector& vector) {
      to[index] = vector;
      if (args.header.flags == has_checksum) sum += vector.checksum(offset + 16 * index);
    };
    const bool has_tail = bytes % 16 != 0 && lane_index() == warp_lanes - 1;
    const Vector tail = has_tail ? load_partial(from + bytes / 16 * 16, bytes % 16) : Vector{};
    for_each_vector<warp_lanes>(from, bytes / 16, store);
    if (has_tail) store(bytes / 16, tail);
    return sum;
  }

  static HR_DEVICE void complete(const Args& args) {
    Header header = args.header;
    const u64 chunks = header.chunks();
    u64 checksum = atomic_load(&args.totals->checksum);
    if (index_offset(chunks) != data_offset(chunks)) {
      *index_entry(args, chunks) = 0;
      checksum += checksum_term(0, index_offset(chunks));
    }
    header.container_bytes = start_of(args, chunks);
    header.body_checksum = header.flags == has_checksum ? checksum : 0;
    header.header_checksum = header.own_checksum();
    *reinterpret_cast<Header*>(args.container) = header;
    fence_device();
    atomic_store(args.receipt, header.container_bytes);
  }

  static HR_DEVICE void run(const Args& args, Shared& shared) {
    const Slice& slice = args.slice;
    const u32 first = slice.first_piece(block_index(), block_count());
    const u32 end = slice.first_piece(block_index() + 1, block_count());
    u32 chunk = first / slice.pieces_per_chunk;
    u32 part = first % slice.pieces_per_chunk;
    u64 start = thread_index() == 0 ? start_of(args, slice.first) : 0;
    for (u32 i = thread_index(); i < chunk; i += threads) start += padded(length_of(args, i));
    start = block_exclusive_sum(start, shared.sums).total;

    u64 sum = 0;
    u32 turn = warp_index();  // This warp's next, counted from the piece's start.
    for (u32 piece = first; piece < end; ++piece) {
      const u64 number = slice.first + chunk;
      const u32 length = length_of(args, chunk);
      const u32 skipped = lesser(length, part * tuning::piece_bytes);
      const u32 turns = divide_up(lesser(length - skipped, tuning::piece_bytes), turn_bytes);
      for (; turn < turns; turn += warps) {
        const bool stored = length == args.header.size_of(number);
        const u8* from = stored ? content_of(args, chunk) : slot_of(args, chunk);
        const u32 at = skipped + turn * turn_bytes;
        sum += copy_padded(args, start + at, from + at, lesser(length - at, turn_bytes));
      }
      turn -= turns;
      if (++part < slice.pieces_per_chunk) continue;
      if (thread_index() == 0) {
        *index_entry(args, number) = start + length;
        sum += checksum_term(start + length, index_offset(number));
      }
      start += padded(length);
      part = 0;
      ++chunk;
    }

    sum = block_exclusive_sum(sum, shared.sums).total;
    if (thread_index() != 0) return;
    atomic_add(&args.totals->checksum, sum);
    if (!slice.is_last) return;
    fence_device();
    if (atomic_add(&args.totals->finished_blocks, u64{1}) + 1 < block_count()) return;
    fence_device();
    complete(args);
  }
};

}  // namespace

HR_MAP_KERNEL(list_slots_kernel, ListSlots);
HR_BLOCK_KERNEL(pack_kernel, Pack);

}  // namespace headrace::codec::container
