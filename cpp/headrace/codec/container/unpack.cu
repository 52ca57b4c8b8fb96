#include "headrace/codec/container/kernels.hpp"
#include "headrace/codec/container/vectors.hpp"

namespace headrace::codec::container {
namespace {

constexpr u32 block_threads = tuning::threads;
// A verdict is a chunk's status, or this.
constexpr u32 ask_the_codec = ~0U;

struct Sums {
  u64 sums[block_threads / warp_lanes];
};

HR_DEVICE Header header_of(const Source& source) {
  u64 words[sizeof(Header) / 8];
  HR_UNROLL
  for (u32 i = 0; i < sizeof(Header) / 8; ++i) words[i] = load_word(source.container + 8 * i);
  return bit_cast<Header>(words);
}

HR_DEVICE u64 end_before(const Source& source, u64 chunk) {
  return chunk == 0 ? data_offset(source.expected.chunks())
                    : load_word(source.container + index_offset(chunk - 1));
}

// A chunk's compressed bytes, which lie within the buffer; none if the index is damaged.
HR_DEVICE Bytes locate(const Source& source, u64 chunk) {
  const u64 start = padded(lesser(end_before(source, chunk), source.bytes));
  const u64 end = end_before(source, chunk + 1);
  const u32 size = source.expected.size_of(chunk);
  if (end <= start || end > source.bytes || end - start > size) return {};
  if (source.expected.format == stored_format && end - start != size) return {};
  return {source.container + start, static_cast<u32>(end - start)};
}

// The blocks take turns, so that they move through the body together.
HR_DEVICE void add_up_body(const Source& source, Sums& shared) {
  constexpr u64 step = 16 * block_threads * tuning::loads_in_flight;
  const u64 end = lesser(header_of(source).container_bytes, source.bytes);
  u64 sum = 0;
  for (u64 at = sizeof(Header) + block_index() * step; at < end; at += block_count() * step) {
    for_each_vector(
        source.container + at, static_cast<u32>(lesser(step, end - at) / 16),
        [&](u32 index, const Vector& vector) { sum += vector.checksum(at + 16 * index); });
  }
  sum = block_exclusive_sum(sum, shared.sums).total;
  if (thread_index() == 0) source.sums[block_index()] = sum;
}

struct AddUpBody {
  using Args = Source;
  using Shared = Sums;
  static constexpr u32 threads = block_threads;
  static constexpr int min_blocks = 4;

  static HR_DEVICE void run(const Args& args, Shared& shared) { add_up_body(args, shared); }
};

// A block takes a run of pieces. Each thread lists a chunk, and then all copy the stored pieces.
struct Unpack {
  using Args = Unpacking;
  using Shared = Sums;
  static constexpr u32 threads = block_threads;
  static constexpr int min_blocks = 4;

  static HR_DEVICE u8* content_of(const Args& args, u64 number) {
    return args.content + number * args.source.expected.chunk_bytes;
  }

  // Returns whether the chunk is stored.
  static HR_DEVICE bool list(const Args& args, u32 piece) {
    const u32 chunk = piece / args.slice.pieces_per_chunk;
    const u64 number = args.slice.first + chunk;
    const Bytes input = locate(args.source, number);
    const u32 size = args.source.expected.size_of(number);
    const bool stored = input.size == size;
    if (piece % args.slice.pieces_per_chunk != 0) return stored;
    if (stored || input.size == 0) {
      args.chunks[chunk] = {};
      args.verdicts[chunk] = static_cast<u32>(stored ? Status::ok : Status::corrupt);
    } else {
      args.chunks[chunk] = {input.data, content_of(args, number), input.size, size};
      args.verdicts[chunk] = ask_the_codec;
    }
    return stored;
  }

  static HR_DEVICE void copy(u8* to, const u8* from, u32 bytes) {
    const u32 head = lesser(bytes, (16 - misalignment(to, 16)) % 16);
    const u32 vectors = (bytes - head) / 16;
    const u32 edge = thread_index() < head ? thread_index() : thread_index() + 16 * vectors;
    if (edge < bytes) to[edge] = from[edge];
    auto* aligned = reinterpret_cast<Vector*>(to + head);
    for_each_vector(from + head, vectors,
                    [&](u32 index, const Vector& vector) { aligned[index] = vector; });
  }

  static HR_DEVICE void copy_if_stored(const Args& args, u32 piece) {
    const u64 number = args.slice.first + piece / args.slice.pieces_per_chunk;
    const u32 skipped = piece % args.slice.pieces_per_chunk * tuning::piece_bytes;
    const Bytes input = locate(args.source, number);
    if (input.size != args.source.expected.size_of(number) || skipped >= input.size) return;
    copy(content_of(args, number) + skipped, input.data + skipped,
         lesser(input.size - skipped, tuning::piece_bytes));
  }

  static HR_DEVICE void run(const Args& args, Shared& shared) {
    const u32 first = args.slice.first_piece(block_index(), block_count());
    const u32 end = args.slice.first_piece(block_index() + 1, block_count());
    u64 stored = 0;
    for (u32 piece = first + thread_index(); piece < end; piece += threads) {
      stored += list(args, piece) ? 1 : 0;
    }
    if (args.adds_up_body) add_up_body(args.source, shared);
    if (block_exclusive_sum(stored, shared.sums).total == 0) return;
    for (u32 piece = first; piece < end; ++piece) copy_if_stored(args, piece);
  }
};

struct Conclude {
  using Args = Unpacking;
  static constexpr u32 threads = block_threads;
  struct Shared : Sums {
    Status worst;
  };

  // The whole container's faults explain those of its chunks, so they come first.
  static HR_DEVICE Status judge(const Source& source, u64 checksum, Status of_chunks) {
    const Header header = header_of(source);
    if (header.header_checksum != header.own_checksum()) return Status::wrong_checksum;
    if (!header.describes_same_content(source.expected)) return Status::corrupt;
    if (header.container_bytes > source.bytes) return Status::truncated;
    if (header.body_checksum != checksum) return Status::wrong_checksum;
    if (header.container_bytes != padded(end_before(source, header.chunks())))
      return Status::corrupt;
    return of_chunks;
  }

  static HR_DEVICE void run(const Args& args, Shared& shared) {
    if (thread_index() == 0)
      shared.worst = args.slice.first == 0 ? Status::ok : *args.status_so_far;
    sync_block();
    u32 worst = 0;
    for (u32 i = thread_index(); i < args.slice.count; i += threads) {
      const u32 verdict = args.verdicts[i];
      const auto status = static_cast<u32>(args.statuses[i]);
      worst = greater(worst, verdict == ask_the_codec ? status : verdict);
    }
    if (worst != 0) report(&shared.worst, static_cast<Status>(worst));
    const u32 sum_count = args.slice.is_last ? args.source.sum_count : 0;
    u64 checksum = 0;
    for (u32 i = thread_index(); i < sum_count; i += threads) checksum += args.source.sums[i];
    checksum = block_exclusive_sum(checksum, shared.sums).total;
    if (thread_index() != 0) return;
    *args.status_so_far = shared.worst;
    if (args.slice.is_last) {
      atomic_store(args.receipt, static_cast<u64>(judge(args.source, checksum, shared.worst)));
    }
  }
};

}  // namespace

HR_BLOCK_KERNEL(unpack_kernel, Unpack);
HR_BLOCK_KERNEL(add_up_body_kernel, AddUpBody);
HR_BLOCK_KERNEL(conclude_kernel, Conclude);

}  // namespace headrace::codec::container
