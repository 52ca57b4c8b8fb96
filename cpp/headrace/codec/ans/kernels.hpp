// The ANS kernels. Each takes a block per chunk.
#pragma once

#include "headrace/codec/pieces/kernels.hpp"

namespace headrace::codec::ans {

extern const Kernel<pieces::EncodeBatch> ans_encode_kernel;
extern const Kernel<pieces::DecodeBatch> ans_decode_kernel;

}  // namespace headrace::codec::ans
