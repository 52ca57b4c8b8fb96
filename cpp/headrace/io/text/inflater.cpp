#include "headrace/io/text/inflater.hpp"

#include <dlfcn.h>

#include <cstddef>
#include <new>

#include "headrace/device/error.hpp"
#include "headrace/device/portable.hpp"

namespace headrace::text {
namespace {

// The library stays loaded.
template <class Function>
Function* function_of(const char* library, const char* name) {
  void* handle = dlopen(library, RTLD_NOW | RTLD_LOCAL);
  void* address = handle == nullptr ? nullptr : dlsym(handle, name);
  if (address == nullptr) fail(ErrorKind::unsupported, "a compressed text file needs ", library);
  return reinterpret_cast<Function*>(address);
}

struct Zlib {
  static constexpr const char* file = "libz.so.1";
  static constexpr int ok = 0;
  static constexpr int stream_end = 1;
  static constexpr int buf_error = -5;
  static constexpr int window_bits = 15;
  static constexpr int gzip_window_bits = window_bits + 16;

  // z_stream.
  struct Stream {
    const char* next_in;
    u32 avail_in;
    u64 total_in;
    char* next_out;
    u32 avail_out;
    u64 private_words[9];
  };

  int (*start)(Stream*, int, const char*,
               int) = function_of<int(Stream*, int, const char*, int)>(file, "inflateInit2_");
  int (*inflate)(Stream*, int) = function_of<int(Stream*, int)>(file, "inflate");
  int (*reset)(Stream*) = function_of<int(Stream*)>(file, "inflateReset");
  int (*end)(Stream*) = function_of<int(Stream*)>(file, "inflateEnd");
};

class DeflateInflater final : public Inflater {
 public:
  explicit DeflateInflater(bool is_gzip) : is_gzip_(is_gzip) {
    const int bits = is_gzip ? Zlib::gzip_window_bits : Zlib::window_bits;
    if (zlib().start(&stream_, bits, "1", sizeof(stream_)) != Zlib::ok) throw std::bad_alloc();
  }
  DeflateInflater(const DeflateInflater&) = delete;
  DeflateInflater& operator=(const DeflateInflater&) = delete;
  ~DeflateInflater() override { zlib().end(&stream_); }

  bool inflate(std::string_view& input, std::span<char>& output) override {
    if (is_complete_ && input.empty()) return true;
    // Only gzip has several members.
    if (is_complete_ && (!is_gzip_ || zlib().reset(&stream_) != Zlib::ok)) return false;
    stream_.next_in = input.data();
    stream_.avail_in = static_cast<u32>(input.size());
    stream_.next_out = output.data();
    stream_.avail_out = static_cast<u32>(output.size());
    const int status = zlib().inflate(&stream_, 0);
    input.remove_prefix(input.size() - stream_.avail_in);
    output = output.last(stream_.avail_out);
    is_complete_ = status == Zlib::stream_end;
    return is_complete_ || status == Zlib::ok || status == Zlib::buf_error;
  }

 private:
  static const Zlib& zlib() {
    static const Zlib library;
    return library;
  }

  bool is_gzip_;
  Zlib::Stream stream_{};
};

struct Zstd {
  static constexpr const char* file = "libzstd.so.1";

  // ZSTD_inBuffer and ZSTD_outBuffer.
  struct Bytes {
    const char* data;
    std::size_t size;
    std::size_t position;
  };
  using Decompress = std::size_t(void*, Bytes*, Bytes*);

  void* (*create)() = function_of<void*()>(file, "ZSTD_createDStream");
  std::size_t (*destroy)(void*) = function_of<std::size_t(void*)>(file, "ZSTD_freeDStream");
  Decompress* decompress = function_of<Decompress>(file, "ZSTD_decompressStream");
  unsigned (*is_error)(std::size_t) = function_of<unsigned(std::size_t)>(file, "ZSTD_isError");
};

class ZstdInflater final : public Inflater {
 public:
  ZstdInflater() : stream_(zstd().create(), zstd().destroy) {
    if (!stream_) throw std::bad_alloc();
  }

  bool inflate(std::string_view& input, std::span<char>& output) override {
    if (is_complete_ && input.empty()) return true;
    Zstd::Bytes from{input.data(), input.size(), 0};
    Zstd::Bytes to{output.data(), output.size(), 0};
    const std::size_t status = zstd().decompress(stream_.get(), &to, &from);
    input.remove_prefix(from.position);
    output = output.subspan(to.position);
    is_complete_ = status == 0;
    return zstd().is_error(status) == 0;
  }

 private:
  static const Zstd& zstd() {
    static const Zstd library;
    return library;
  }

  std::unique_ptr<void, std::size_t (*)(void*)> stream_;
};

}  // namespace

std::unique_ptr<Inflater> Inflater::for_magic(std::string_view magic) {
  if (magic.size() < 4) return nullptr;
  if (magic.starts_with("\x1f\x8b")) return std::make_unique<DeflateInflater>(true);
  if (magic.starts_with("\x28\xb5\x2f\xfd")) return std::make_unique<ZstdInflater>();
  const bool is_zlib =
      magic[0] == 'x' && std::string_view("\x01^\x9c\xda").find(magic[1]) != std::string_view::npos;
  return is_zlib ? std::make_unique<DeflateInflater>(false) : nullptr;
}

}  // namespace headrace::text
