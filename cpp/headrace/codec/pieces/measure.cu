// A thread reads the size that one frame states.
#include "headrace/codec/pieces/kernels.hpp"

namespace headrace::codec::pieces {
namespace {

struct Measure {
  using Args = MeasureBatch;

  static HR_DEVICE void run(const Args& batch, i64 index) {
    u32 content_bytes = 0;
    const Status status = batch.frame.read_header(input_of(batch.chunks[index]), content_bytes);
    batch.sizes[index] = status == Status::ok ? content_bytes : 0;
    batch.statuses[index] = status;
  }
};

}  // namespace

HR_MAP_KERNEL(frame_measure_kernel, Measure);

}  // namespace headrace::codec::pieces
