// The operations that a format does not have yet.
#pragma once

#include "headrace/codec/formats.hpp"
#include "headrace/device/error.hpp"

namespace headrace::codec {

class Unbuilt : public Codec {
 public:
  [[nodiscard]] u64 compress_bound(u64) const override { refuse(); }
  [[nodiscard]] std::size_t compress_scratch_bytes(const BatchShape&) const override { refuse(); }
  void compress(Stream&, const BatchShape&, const CompressOptions&, const Chunk*, u32*, Status*,
                void*) const override {
    refuse();
  }
  void measure(Stream&, u64, const Chunk*, u32*, Status*) const override { refuse(); }
  [[nodiscard]] std::size_t decompress_scratch_bytes(const BatchShape&) const override { refuse(); }
  void decompress(Stream&, const BatchShape&, const Chunk*, Status*, void*) const override {
    refuse();
  }

 private:
  [[noreturn]] static void refuse() { fail(ErrorKind::unsupported, "this codec is not built"); }
};

}  // namespace headrace::codec
