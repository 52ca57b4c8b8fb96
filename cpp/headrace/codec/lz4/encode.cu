// How a sequence is spelt in LZ4. The byte encoder does the rest.
#include "headrace/codec/common/byte_encoder.hpp"
#include "headrace/codec/lz4/format.hpp"
#include "headrace/codec/lz4/kernels.hpp"

namespace headrace::codec::lz4 {
namespace {

HR_DEVICE void put_rest_of_length(CountingSink& sink, u32 length) {
  sink.size += (length + full_byte - full_nibble) / full_byte;
}

HR_DEVICE void put_rest_of_length(WritingSink& sink, u32 length) {
  if (length < full_nibble) return;
  HR_NO_UNROLL
  for (length -= full_nibble; length >= full_byte; length -= full_byte) sink.put(full_byte);
  sink.put(length);
}

struct Coding {
  static HR_DEVICE u64 bound(u64 input_bytes) { return compress_bound(input_bytes); }

  template <class Sink>
  static HR_DEVICE void open(Sink& /*sink*/, u32 /*input_bytes*/) {}

  template <class Sink>
  static HR_DEVICE void before_literals(Sink& sink, const ByteSequence& sequence) {
    const u32 match = greater(sequence.length, min_match) - min_match;
    sink.put(lesser(sequence.literals, full_nibble) << 4 | lesser(match, full_nibble));
    put_rest_of_length(sink, sequence.literals);
  }

  template <class Sink>
  static HR_DEVICE void after_literals(Sink& sink, const ByteSequence& sequence) {
    if (sequence.length == 0) return;
    sink.put(sequence.offset);
    sink.put(sequence.offset >> 8);
    put_rest_of_length(sink, sequence.length - min_match);
  }
};

using Encode = EncodeBytes<Coding>;

}  // namespace

HR_BLOCK_KERNEL(lz4_encode_kernel, Encode);

}  // namespace headrace::codec::lz4
