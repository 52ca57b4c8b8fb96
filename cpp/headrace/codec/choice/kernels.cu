#include "headrace/codec/choice/kernels.hpp"
#include "headrace/device/atomics.hpp"

namespace headrace::codec::choice {
namespace {

// Each sample comes from its own stretch of the input, at a place that follows no period.
struct ListSamples {
  using Args = Trial;

  static HR_DEVICE void run(const Args& args, i64 index) {
    const auto sample = static_cast<u64>(index);
    const u64 first = sample * args.places / args.count;
    const u64 end = (sample + 1) * args.places / args.count;
    const u64 place = first + multiply_high((sample + 1) * 0x9e3779b97f4a7c15, end - first);
    args.chunks[sample] = {args.input + place * args.sample_bytes,
                           args.slots + sample * args.slot_bytes, args.sample_bytes,
                           args.slot_bytes};
  }
};

struct AddUpSamples {
  using Args = Trial;

  static HR_DEVICE void run(const Args& args, i64 /*index*/) {
    u64 total = 0;
    for (u32 i = 0; i < args.count; ++i) {
      total += args.sizes[i] == 0 ? args.sample_bytes : lesser(args.sizes[i], args.sample_bytes);
    }
    atomic_store(args.receipt, total);
  }
};

}  // namespace

HR_MAP_KERNEL(list_samples_kernel, ListSamples);
HR_MAP_KERNEL(add_up_samples_kernel, AddUpSamples);

}  // namespace headrace::codec::choice
