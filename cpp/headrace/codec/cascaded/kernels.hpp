// The Cascaded kernels. Each takes a block per chunk.
#pragma once

#include "headrace/codec/pieces/kernels.hpp"

namespace headrace::codec::cascaded {

extern const Kernel<pieces::EncodeBatch> cascaded_encode_kernel;
extern const Kernel<pieces::DecodeBatch> cascaded_decode_kernel;

}  // namespace headrace::codec::cascaded
