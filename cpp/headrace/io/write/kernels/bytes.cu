#include "headrace/compute/row/arena.hpp"
#include "headrace/io/write/kernels/bytes.hpp"

namespace headrace::writing {
namespace {

struct WritePlainBody {
  using Args = WritePlain;

  static HR_DEVICE void run(const Args& args, i64 thread) {
    const auto start_of = [&](u32 i) { return args.spans[i].first_thread; };
    const PlainSpan span = args.spans[item_holding(args.count, thread, start_of)];
    const Leaf& leaf = span.leaf;
    const auto index = static_cast<u32>(thread - span.first_thread);
    u8* to = args.target + span.offset;
    if (leaf.kind == Leaf::Kind::boolean) {
      u32 byte = 0;
      for (u32 bit = 0; bit < lesser(8U, span.count - (8 * index)); ++bit) {
        byte |= u32{leaf.stored<u8>(span.first + (8 * index) + bit) != 0} << bit;
      }
      to[index] = static_cast<u8>(byte);
      return;
    }
    const u32 place = span.first + index;
    const u32 value = span.list.value(place);
    to += u64{index} * leaf.plain_width;
    to += span.list.text_before(place) - span.list.text_before(span.first);
    leaf.write_fixed_part(value, to);
    if (leaf.has_text()) row::copy_text(to + leaf.plain_width, leaf.text(value));
  }
};

class HybridEncoder {
 public:
  HR_DEVICE HybridEncoder(const Stretch& stretch, u8* target)
      : stretch_(stretch), out_{target, 0} {}

  // A packed run holds a multiple of eight numbers, so the last few become repeated runs.
  HR_DEVICE u64 encode() {
    const u32 count = stretch_.count;
    const u32 worthwhile = greater(8U, 32U / stretch_.bit_width);
    for (u32 at = 0; at < count;) {
      u32 end = at;
      for (; end + 8 <= count; end += 8) {
        const u32 enough = lesser(end + worthwhile, count);
        if (end_of_run(end, enough) == enough) break;
      }
      if (end > at) pack(at, end);
      if (end == count) break;
      at = end_of_run(end, count);
      repeat(number(end), at - end);
    }
    return out_.size;
  }

 private:
  [[nodiscard]] HR_DEVICE u32 number(u32 i) const {
    return stretch_.number_bytes == 1
               ? static_cast<const u8*>(stretch_.numbers)[i]
               : static_cast<const u32*>(stretch_.numbers)[i] - stretch_.base;
  }

  [[nodiscard]] HR_DEVICE u32 end_of_run(u32 start, u32 limit) const {
    const u32 first = number(start);
    u32 end = start + 1;
    while (end < limit && number(end) == first) ++end;
    return end;
  }

  HR_DEVICE void add_header(u32 header) {
    for (; header >= 0x80; header >>= 7) out_.add(static_cast<u8>(header | 0x80));
    out_.add(static_cast<u8>(header));
  }

  HR_DEVICE void repeat(u32 repeated, u32 count) {
    add_header(2 * count);
    for (u32 bit = 0; bit < stretch_.bit_width; bit += 8)
      out_.add(static_cast<u8>(repeated >> bit));
  }

  HR_DEVICE void pack(u32 begin, u32 end) {
    const u32 groups = (end - begin) / 8;
    add_header((2 * groups) + 1);
    if (out_.bytes == nullptr) {
      out_.size += u64{groups} * stretch_.bit_width;
      return;
    }
    for (u32 first = begin; first < end; first += 8) {
      u32 numbers[8];
      HR_UNROLL
      for (u32 i = 0; i < 8; ++i) numbers[i] = number(first + i);
      u64 pending = 0;
      u32 bits = 0;
      HR_UNROLL
      for (const u32 next : numbers) {
        pending |= u64{next} << bits;
        for (bits += stretch_.bit_width; bits >= 8; bits -= 8, pending >>= 8) {
          out_.add(static_cast<u8>(pending));
        }
      }
    }
  }

  Stretch stretch_;
  row::Builder out_;
};

struct WriteStretchesBody {
  using Args = WriteStretches;
  static HR_DEVICE void run(const Args& args, i64 i) {
    u8* target = args.target == nullptr ? nullptr : args.target + args.offsets[i];
    const u64 size = HybridEncoder(args.stretches[i], target).encode();
    if (target == nullptr) args.offsets[i] = size;
  }
};

struct MoveBytesBody {
  using Args = MoveBytes;
  static HR_DEVICE void run(const Args& args, i64 thread) {
    const u64 tile = thread / Move::tile_threads;
    const auto start_of = [&](u32 i) { return args.moves[i].first_tile; };
    const Move move = args.moves[item_holding(args.count, tile, start_of)];
    const u64 begin = (tile - move.first_tile) * Move::tile_bytes;
    const u64 end = lesser(begin + Move::tile_bytes, move.size);
    for (u64 at = begin + (thread % Move::tile_threads); at < end; at += Move::tile_threads) {
      args.target[move.offset + at] = move.source[at];
    }
  }
};

}  // namespace

HR_MAP_KERNEL(write_plain_kernel, WritePlainBody);
HR_MAP_KERNEL(write_stretches_kernel, WriteStretchesBody);
HR_MAP_KERNEL(move_bytes_kernel, MoveBytesBody);

}  // namespace headrace::writing
