// How a sequence is spelt in Snappy. The byte encoder does the rest.
#include "headrace/codec/common/byte_encoder.hpp"
#include "headrace/codec/snappy/format.hpp"
#include "headrace/codec/snappy/kernels.hpp"

namespace headrace::codec::snappy {
namespace {

// A copy with a 1-byte offset.
constexpr u32 shortest_near_copy = 4;
constexpr u32 longest_near_copy = 11;
constexpr u32 greatest_near_offset = 2047;

template <class Sink>
HR_DEVICE void put_copy(Sink& sink, u32 length, u32 offset) {
  const bool is_near = length <= longest_near_copy && offset <= greatest_near_offset;
  sink.put(is_near ? copy_1_byte_offset | (length - shortest_near_copy) << 2 | (offset >> 8) << 5
                   : copy_2_byte_offset | (length - 1) << 2);
  sink.put(offset);
  if (!is_near) sink.put(offset >> 8);
}

struct Coding {
  static HR_DEVICE u64 bound(u64 input_bytes) { return compress_bound(input_bytes); }

  template <class Sink>
  static HR_DEVICE void open(Sink& sink, u32 input_bytes) {
    for (; input_bytes >= 0x80; input_bytes >>= 7) sink.put(input_bytes | 0x80);
    sink.put(input_bytes);
  }

  template <class Sink>
  static HR_DEVICE void before_literals(Sink& sink, const ByteSequence& sequence) {
    if (sequence.literals == 0) return;
    u32 field = sequence.literals - 1;
    if (field <= last_length_in_tag) return sink.put(literal | field << 2);
    sink.put(literal | (last_length_in_tag + 1 + highest_bit(field) / 8) << 2);
    for (; field > 0; field >>= 8) sink.put(field);
  }

  template <class Sink>
  static HR_DEVICE void after_literals(Sink& sink, const ByteSequence& sequence) {
    u32 rest = sequence.length;
    HR_NO_UNROLL
    while (rest > longest_copy) {
      // The last copy stays long enough to be a near one.
      const u32 length = lesser(longest_copy, rest - shortest_near_copy);
      put_copy(sink, length, sequence.offset);
      rest -= length;
    }
    if (rest > 0) put_copy(sink, rest, sequence.offset);
  }
};

using Encode = EncodeBytes<Coding>;

}  // namespace

HR_BLOCK_KERNEL(snappy_encode_kernel, Encode);

}  // namespace headrace::codec::snappy
