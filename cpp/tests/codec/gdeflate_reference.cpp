#include "tests/codec/gdeflate_reference.hpp"

#include <dlfcn.h>

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/lsan_interface.h>
#endif

#include <cstdlib>
#include <exception>

#include "tests/codec/reference.hpp"

namespace headrace::codec {
namespace {

constexpr std::size_t nvcomp_max_chunk_bytes = 65536;

// The functions of nvcomp/native/gdeflate_cpu.h.
struct Nvcomp {
  void (*bound)(std::size_t, std::size_t*) = nullptr;
  void (*compress)(const void* const*, const std::size_t*, std::size_t, std::size_t, void* const*,
                   std::size_t*, int) = nullptr;
  void (*decompress)(const void* const*, const std::size_t*, std::size_t, void* const*,
                     std::size_t*, std::size_t*) = nullptr;
  std::string absence;
};

Nvcomp load() {
  Nvcomp nvcomp;
  const char* path = std::getenv("HEADRACE_TEST_NVCOMP");
  void* library = dlopen(path != nullptr ? path : "libnvcomp_cpu.so.5", RTLD_NOW);
  const auto find = [&]<class Function>(Function& function, const char* name) {
    function = reinterpret_cast<Function>(dlsym(library, name));
    return function != nullptr;
  };
  if (library == nullptr ||
      !find(nvcomp.bound, "_ZN8gdeflate32compressCPUGetMaxOutputChunkSizeEmPm") ||
      !find(nvcomp.compress, "_ZN8gdeflate11compressCPUEPKPKvPKmmmPKPvPmi") ||
      !find(nvcomp.decompress, "_ZN8gdeflate13decompressCPUEPKPKvPKmmPKPvPmS9_")) {
    nvcomp.absence =
        std::string("set HEADRACE_TEST_NVCOMP to the path of libnvcomp_cpu.so.5: ") + dlerror();
  }
  return nvcomp;
}

const Nvcomp& nvcomp() {
  static const Nvcomp loaded = load();
  return loaded;
}

std::optional<std::string> decode_with_nvcomp(const Input& input) {
  // It trusts its input, so damaged streams get room to run into. Ones start no valid block.
  const std::string padded = input.bytes + std::string(8 * input.output_bytes + 4096, '\xff');
  std::string output(input.output_bytes + 4096, '\0');
  const void* from = padded.data();
  void* to = output.data();
  const std::size_t input_bytes = input.bytes.size();
  std::size_t room = input.output_bytes;
  std::size_t size = 0;
#ifdef __SANITIZE_ADDRESS__
  const __lsan::ScopedDisabler nvcomp_leaks_its_decompressor;
#endif
  try {
    nvcomp().decompress(&from, &input_bytes, 1, &to, &room, &size);
  } catch (const std::exception&) {
    return std::nullopt;
  }
  output.resize(size);
  return size == input.output_bytes ? std::optional(output) : std::nullopt;
}

// It reads chunks of any size, but writes neither empty nor large ones.
std::string compress_with_nvcomp(const std::string& data, bool best) {
  if (data.empty() || data.size() > nvcomp_max_chunk_bytes) {
    return encode(Format::gdeflate, {data}).at(0).bytes;
  }
  return nvcomp_gdeflate_compress(data, best ? 12 : 6);
}

HR_TEST_FORMAT(Gdeflate, .format = Format::gdeflate, .decode = decode_with_nvcomp,
               .compress = compress_with_nvcomp, .absence = nvcomp_absence, .is_lenient = true);

}  // namespace

std::string nvcomp_absence() { return nvcomp().absence; }

std::string nvcomp_gdeflate_compress(const std::string& data, int level) {
  std::size_t size = 0;
  nvcomp().bound(nvcomp_max_chunk_bytes, &size);
  std::string output(size, '\0');
  const void* from = data.data();
  void* to = output.data();
  const std::size_t input_bytes = data.size();
  nvcomp().compress(&from, &input_bytes, nvcomp_max_chunk_bytes, 1, &to, &size, level);
  output.resize(size);
  return output;
}

}  // namespace headrace::codec
