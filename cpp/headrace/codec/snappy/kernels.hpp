// The kernels of raw Snappy.
#pragma once

#include "headrace/codec/common/byte_kernels.hpp"

namespace headrace::codec::snappy {

// The same as the reference library's.
HR_HOST_DEVICE u64 compress_bound(u64 input_bytes) { return input_bytes + input_bytes / 6 + 32; }

extern const Kernel<ByteEncoding> snappy_encode_kernel;
extern const Kernel<ByteMeasuring> snappy_measure_kernel;
extern const Kernel<ByteDecoding> snappy_decode_kernel;

}  // namespace headrace::codec::snappy
