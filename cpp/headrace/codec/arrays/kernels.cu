#include "headrace/codec/arrays/kernels.hpp"

namespace headrace::codec::arrays {
namespace {

// A block takes a range of chunks, a thread per chunk. It adds up all the sizes before its range by
// itself, which is quicker than a second launch.
struct GatherChunks {
  using Args = Gather;
  static constexpr u32 threads = gather_threads;
  struct Shared {
    u64 sums[threads / warp_lanes];
  };

  // A chunk that is too large uses none of the total.
  static HR_DEVICE u64 share_of(const Args& args, u64 index) {
    const u64 bytes = args.declared[index];
    return bytes <= args.largest ? bytes : 0;
  }

  static HR_DEVICE void list(const Args& args, u64 index, bool over_total) {
    const u64 input_bytes = args.input_bytes[index];
    Status refusal = Status::ok;
    if (args.declared != nullptr && (over_total || args.declared[index] > args.largest)) {
      refusal = exceeds_batch;
    } else if (input_bytes > max_chunk_bytes) {
      refusal = Status::too_large;
    }
    Chunk chunk{};
    if (refusal == Status::ok) {
      chunk.input = static_cast<const u8*>(args.inputs[index]);
      chunk.input_bytes = static_cast<u32>(input_bytes);
      if (args.outputs != nullptr) {
        chunk.output = static_cast<u8*>(args.outputs[index]);
        chunk.output_bytes = static_cast<u32>(lesser(args.output_bytes[index], args.most_output));
      }
    }
    args.chunks[index] = chunk;
    args.refusals[index] = refusal;
  }

  static HR_DEVICE void run(const Args& args, Shared& shared) {
    const u64 per_block = divide_up<u64>(args.count, block_count());
    const u64 first = lesser(args.count, block_index() * per_block);
    const u64 end = lesser(args.count, first + per_block);
    if (args.declared == nullptr || args.total >= args.count * args.largest) {
      for (u64 i = first + thread_index(); i < end; i += threads) list(args, i, false);
      return;
    }
    u64 used = 0;
    for (u64 i = thread_index(); i < first; i += threads) used += share_of(args, i);
    used = block_exclusive_sum(used, shared.sums).total;
    for (u64 round = first; round < end; round += threads) {
      const u64 i = round + thread_index();
      const u64 share = i < end ? share_of(args, i) : 0;
      const BlockSum<u64> sum = block_exclusive_sum(share, shared.sums);
      if (i < end) list(args, i, used + sum.before + share > args.total);
      used += sum.total;
    }
  }
};

struct ScatterResults {
  using Args = Scatter;

  static HR_DEVICE void run(const Args& args, i64 index) {
    const Status refusal = args.refusals[index];
    if (refusal != Status::ok) args.statuses[index] = refusal;
    if (args.sizes != nullptr) {
      args.output_bytes[index] = refusal == Status::ok ? args.sizes[index] : 0;
    }
  }
};

}  // namespace

HR_BLOCK_KERNEL(gather_chunks_kernel, GatherChunks);
HR_MAP_KERNEL(scatter_results_kernel, ScatterResults);

}  // namespace headrace::codec::arrays
