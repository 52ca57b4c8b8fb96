// A block writes one chunk's matches as Snappy or LZ4. A thread takes a match and the literals
// before it, and a prefix sum places them. The thread copies few literals itself; its warp copies
// more, and the block very many.
//
// `Coding` has the format's `bound`, and three functions that put bytes into a sink: `open` for the
// start of the stream, and `before_literals` and `after_literals` for a sequence.
#pragma once

#include "headrace/codec/common/block_copy.hpp"
#include "headrace/codec/common/block_scan.hpp"
#include "headrace/codec/common/byte_kernels.hpp"

namespace headrace::codec {

// The stream's last has no match, and its `length` is 0.
struct ByteSequence {
  u32 literals;
  u32 length;
  u32 offset;
};

struct CountingSink {
  HR_DEVICE void put(u32 /*byte*/) { size += 1; }
  u32 size = 0;
};

struct WritingSink {
  HR_DEVICE void put(u32 byte) { *next++ = static_cast<u8>(byte); }
  u8* next;
};

struct LiteralCopy {
  u32 from;
  u32 to;
  u32 count;
};

struct EncoderShared {
  BlockScan scan;
  // A round's sequences lie in one segment, but for the literals of its first.
  LiteralCopy long_copies[segment_bytes / tuning::literals_per_warp + 1];
  u32 long_copies_listed;
};

template <class Coding>
class ByteEncoder {
 public:
  HR_DEVICE ByteEncoder(const Chunk& chunk, EncoderShared& shared)
      : shared_(shared), input_(input_of(chunk)), output_(in_global_memory(chunk.output)) {}

  // Returns the size of the stream.
  HR_DEVICE u32 run(const MatchLists& lists, u32 chunk) {
    open();
    u32 covered = 0;
    for (u32 base = 0; base < input_.size; base += segment_bytes) {
      const SegmentMatches list = lists.of(chunk, base / segment_bytes);
      const Match* matches = in_global_memory(list.matches);
      const auto end_of = [&](u32 i) { return base + matches[i].start + matches[i].length; };
      for (u32 first = 0; first < list.count; first += tuning::writer_threads) {
        const u32 i = lesser(first + thread_index(), list.count - 1);
        const Match match = matches[i];
        const u32 from = i == 0 ? covered : end_of(i - 1);
        write_round(list.count - first, from,
                    {base + match.start - from, match.length, match.offset});
      }
      if (list.count > 0) covered = end_of(list.count - 1);
    }
    write_round(1, covered, {input_.size - covered, 0, 0});
    return written_;
  }

 private:
  HR_DEVICE void open() {
    CountingSink counter;
    Coding::open(counter, input_.size);
    written_ = counter.size;
    if (thread_index() != 0) return;
    WritingSink sink{output_};
    Coding::open(sink, input_.size);
    shared_.long_copies_listed = 0;
  }

  // The first `count` threads have a sequence, whose literals are at `from`.
  HR_DEVICE void write_round(u32 count, u32 from, const ByteSequence& sequence) {
    const bool is_active = thread_index() < count;
    const bool warp_is_idle = warp_index() * warp_lanes >= count;
    CountingSink counter;
    if (is_active) {
      Coding::before_literals(counter, sequence);
      counter.size += sequence.literals;
      Coding::after_literals(counter, sequence);
    }
    const u32 lanes_before = shared_.scan.begin(counter.size, warp_is_idle);
    sync_block();
    const BlockSum<u32> place = shared_.scan.finish(lanes_before);
    LiteralCopy copy{};
    if (is_active) {
      WritingSink sink{output_ + written_ + place.before};
      Coding::before_literals(sink, sequence);
      copy = {from, static_cast<u32>(sink.next - output_), sequence.literals};
      sink.next += sequence.literals;
      Coding::after_literals(sink, sequence);
    }
    if (!warp_is_idle) copy_literals(copy);
    written_ += place.total;
    sync_block();
    for (const u32 listed = shared_.long_copies_listed; long_copies_done_ < listed;) {
      const LiteralCopy next = long_copy(long_copies_done_++);
      block_copy(output_ + next.to, input_.data + next.from, next.count);
    }
  }

  HR_DEVICE void copy_literals(const LiteralCopy& own) {
    const bool is_few = own.count <= tuning::literals_per_thread;
    const bool is_long = own.count > tuning::literals_per_warp;
    if (is_long) long_copy(atomic_add(&shared_.long_copies_listed, 1U)) = own;
    if (is_few) copy_every<1>(own, 0);
    for (u32 lanes = ballot(!is_few && !is_long); lanes != 0; lanes &= lanes - 1) {
      copy_every<warp_lanes>(shuffle(own, trailing_zeros(lanes)), lane_index());
    }
  }

  // Several loads are in flight before the first store.
  template <u32 Step>
  HR_DEVICE void copy_every(const LiteralCopy& copy, u32 first) const {
    constexpr u32 depth = 4;
    for (u32 at = first; at < copy.count; at += depth * Step) {
      const u8* from = input_.data + copy.from + at;
      u8* to = output_ + copy.to + at;
      u8 held[depth] = {};
      HR_UNROLL
      for (u32 i = 0; i < depth; ++i) {
        if (at + i * Step < copy.count) held[i] = from[i * Step];
      }
      HR_UNROLL
      for (u32 i = 0; i < depth; ++i) {
        if (at + i * Step < copy.count) to[i * Step] = held[i];
      }
    }
  }

  [[nodiscard]] HR_DEVICE LiteralCopy& long_copy(u32 number) const {
    return shared_.long_copies[number % (sizeof(shared_.long_copies) / sizeof(LiteralCopy))];
  }

  EncoderShared& shared_;
  Bytes input_;
  u8* output_;
  u32 written_ = 0;
  u32 long_copies_done_ = 0;
};

template <class Coding>
struct EncodeBytes {
  using Args = ByteEncoding;
  using Shared = EncoderShared;
  static constexpr u32 threads = tuning::writer_threads;
  static constexpr int min_blocks = tuning::byte_encoders_per_multiprocessor;

  static HR_DEVICE void run(const Args& batch, Shared& shared) {
    const Chunk chunk = batch.chunks[block_index()];
    Status status =
        chunk.output_bytes < Coding::bound(chunk.input_bytes) ? Status::no_room : Status::ok;
    if (is_too_large(chunk)) status = Status::too_large;
    const u32 size = status == Status::ok
                         ? ByteEncoder<Coding>(chunk, shared).run(batch.lists, block_index())
                         : 0;
    if (thread_index() != 0) return;
    batch.sizes[block_index()] = size;
    batch.statuses[block_index()] = status;
  }
};

}  // namespace headrace::codec
