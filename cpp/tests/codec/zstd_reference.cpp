#include <zstd.h>

#include <algorithm>
#include <memory>

#include "tests/codec/reference.hpp"

namespace headrace::codec {
namespace {

std::optional<std::string> libzstd_decode(const Input& input) {
  std::string output(input.output_bytes, '\0');
  const std::size_t size =
      ZSTD_decompress(output.data(), output.size(), input.bytes.data(), input.bytes.size());
  return size == output.size() ? std::optional(output) : std::nullopt;
}

std::string libzstd_compress(const std::string& data, bool best) {
  return zstd_compress(data, {best ? 19 : 3});
}

HR_TEST_FORMAT(Zstd, .format = Format::zstd, .decode = libzstd_decode, .compress = libzstd_compress,
               .is_lenient = true);

}  // namespace

std::string zstd_compress(const std::string& data, const ZstdOptions& options) {
  const std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)> context(ZSTD_createCCtx(),
                                                                     ZSTD_freeCCtx);
  ZSTD_CCtx_setParameter(context.get(), ZSTD_c_compressionLevel, options.level);
  ZSTD_CCtx_setParameter(context.get(), ZSTD_c_checksumFlag, options.checksum ? 1 : 0);
  ZSTD_CCtx_setParameter(context.get(), ZSTD_c_contentSizeFlag, options.content_size ? 1 : 0);
  ZSTD_CCtx_setPledgedSrcSize(context.get(), data.size());
  std::string compressed(5 * data.size() + 64, '\0');
  ZSTD_outBuffer out{compressed.data(), compressed.size(), 0};
  const std::size_t step = options.flush_every == 0 ? data.size() : options.flush_every;
  std::size_t done = 0;
  do {
    ZSTD_inBuffer in{data.data() + done, std::min(step, data.size() - done), 0};
    done += in.size;
    const ZSTD_EndDirective directive = done == data.size() ? ZSTD_e_end : ZSTD_e_flush;
    EXPECT_EQ(ZSTD_compressStream2(context.get(), &out, &in, directive), 0U);
  } while (done < data.size());
  compressed.resize(out.pos);
  return compressed;
}

}  // namespace headrace::codec
