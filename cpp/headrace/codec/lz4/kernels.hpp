// The kernels of the LZ4 block format.
#pragma once

#include "headrace/codec/common/byte_kernels.hpp"

namespace headrace::codec::lz4 {

// The same as the reference library's.
HR_HOST_DEVICE u64 compress_bound(u64 input_bytes) { return input_bytes + input_bytes / 255 + 16; }

extern const Kernel<ByteEncoding> lz4_encode_kernel;
extern const Kernel<ByteMeasuring> lz4_measure_kernel;
extern const Kernel<ByteDecoding> lz4_decode_kernel;

}  // namespace headrace::codec::lz4
