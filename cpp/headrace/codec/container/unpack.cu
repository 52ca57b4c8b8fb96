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
  if (end <= start || end - start > size || padded(end) > source.bytes) return {};
  if (source.expected.format == stored_format && end - start != size) return {};
  return {source.container + start, static_cast<u32>(end - start)};
}

// The blocks take turns, so that they move through the body together.
HR_DEVICE u64 add_up_body(const Source& source) {
  constexpr u64 step = 16 * block_threads * loads_in_flight;
  const u64 end = lesser(header_of(source).container_bytes, source.bytes);
  u64 sum = 0;
  for (u64 at = sizeof(Header) + block_index() * step; at < end; at += block_count() * step) {
    sum += add_up<block_threads>(source.container, at, lesser(step, end - at));
  }
  return sum;
}

struct AddUpBody {
  using Args = Source;
  using Shared = Sums;
  static constexpr u32 threads = block_threads;
  static constexpr int min_blocks = 4;

  static HR_DEVICE void run(const Args& args, Shared& shared) {
    const u64 sum = block_exclusive_sum(add_up_body(args), shared.sums).total;
    if (thread_index() == 0) args.sums[block_index()] = sum;
  }
};

// A block takes a run of pieces. Each thread lists a chunk, and then all copy the stored pieces.
struct Unpack {
  using Args = Unpacking;
  struct Shared : Sums {
    bool any_stored[block_threads / warp_lanes];
  };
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
    for_each_vector<threads>(from + head, vectors,
                             [&](u32 index, const Vector& vector) { aligned[index] = vector; });
  }

  // Returns this thread's part of the checksum.
  static HR_DEVICE u64 copy_if_stored(const Args& args, u32 piece) {
    const Source& source = args.source;
    const u64 number = args.slice.first + piece / args.slice.pieces_per_chunk;
    const u32 skipped = piece % args.slice.pieces_per_chunk * tuning::piece_bytes;
    const Bytes input = locate(source, number);
    if (input.size != source.expected.size_of(number) || skipped >= input.size) return 0;
    const u32 bytes = lesser(input.size - skipped, tuning::piece_bytes);
    copy(content_of(args, number) + skipped, input.data + skipped, bytes);
    if (args.share != Share::not_the_codecs) return 0;
    return add_up<threads>(source.container, input.data + skipped - source.container,
                           padded(bytes));
  }

  // The last slice takes the index's padding too.
  static HR_DEVICE u64 add_up_index(const Args& args) {
    const u64 after = args.slice.first + args.slice.count;
    const u64 end = args.slice.is_last ? data_offset(after) : index_offset(after);
    u64 sum = 0;
    for (u64 at = index_offset(args.slice.first + block_index() * threads + thread_index());
         at < end; at += 8 * threads * block_count()) {
      sum += checksum_term(load_word(args.source.container + at), at);
    }
    return sum;
  }

  static HR_DEVICE void run(const Args& args, Shared& shared) {
    const u32 first = args.slice.first_piece(block_index(), block_count());
    const u32 end = args.slice.first_piece(block_index() + 1, block_count());
    u64 sum = args.share == Share::not_the_codecs ? add_up_index(args) : 0;
    bool stored = false;
    for (u32 piece = first + thread_index(); piece < end; piece += threads)
      stored |= list(args, piece);
    if (args.share == Share::everything) sum = add_up_body(args.source);
    stored = ballot(stored) != 0;
    if (lane_index() == 0) shared.any_stored[warp_index()] = stored;
    sync_block();
    for (const bool other : shared.any_stored) stored |= other;
    for (u32 piece = first; stored && piece < end; ++piece) sum += copy_if_stored(args, piece);
    if (args.share == Share::nothing) return;
    sum = block_exclusive_sum(sum, shared.sums).total;
    u64& total = args.source.sums[block_index()];
    if (thread_index() == 0) total = args.slice.first == 0 ? sum : total + sum;
  }
};

struct Conclude {
  using Args = Unpacking;
  static constexpr u32 threads = block_threads;
  struct Shared : Sums {
    Status worst;
  };

  // The whole container's faults explain those of its chunks, so they come first.
  static HR_DEVICE Status judge(const Source& source, const Header& header, u64 end, u64 checksum,
                                Status of_chunks) {
    if (header.header_checksum != header.own_checksum()) return Status::wrong_checksum;
    if (!header.describes_same_content(source.expected)) return Status::corrupt;
    if (header.container_bytes > source.bytes) return Status::truncated;
    if (header.body_checksum != checksum) return Status::wrong_checksum;
    if (header.container_bytes != padded(end)) return Status::corrupt;
    return of_chunks;
  }

  static HR_DEVICE void run(const Args& args, Shared& shared) {
    const Header header = header_of(args.source);
    const u64 end = end_before(args.source, args.source.expected.chunks());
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
      atomic_store(args.receipt,
                   static_cast<u64>(judge(args.source, header, end, checksum, shared.worst)));
    }
  }
};

}  // namespace

HR_BLOCK_KERNEL(unpack_kernel, Unpack);
HR_BLOCK_KERNEL(add_up_body_kernel, AddUpBody);
HR_BLOCK_KERNEL(conclude_kernel, Conclude);

}  // namespace headrace::codec::container
