// The Cascaded decoder runs at the speed of memory, so a second pass over its input for the
// checksum would cost a quarter of that. Each block adds up its own chunk, and then finds it in the
// cache.
#pragma once

#include "headrace/codec/container/vectors.hpp"
#include "headrace/codec/pieces/kernels.hpp"

namespace headrace::codec::container {

struct SummingBatch {
  pieces::DecodeBatch batch;
  const u8* container;
  u64* sums;  // Each chunk, with its padding, is added to one of these.
  u32 sum_count;
};

template <class Decoder>
struct Summing : Decoder {
  using Args = SummingBatch;

  static HR_DEVICE void run(const Args& args, typename Decoder::Shared& shared) {
    const Bytes input = input_of(args.batch.chunks[block_index()]);
    if (input.size != 0) {
      const u64 sum = warp_sum(add_up<Decoder::threads>(args.container, input.data - args.container,
                                                        padded(input.size)));
      if (lane_index() == 0) atomic_add(args.sums + block_index() % args.sum_count, sum);
    }
    Decoder::run(args.batch, shared);
  }
};

}  // namespace headrace::codec::container

// One block per chunk.
namespace headrace::codec::cascaded {
extern const Kernel<container::SummingBatch> cascaded_summing_decode_kernel;
}
