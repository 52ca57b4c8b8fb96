// Compresses a device buffer of any size into a container that describes itself, and back.
//
// Calls queue work on the manager's stream and return, and any number may be queued before one
// synchronisation. Their buffers must last until then. Wrong arguments and failures of the device
// throw headrace::Error; damaged data sets the config's status. One thread at a time may use a
// manager, and the current CUDA device is left as it was.
#pragma once

#include <cstddef>
#include <limits>
#include <memory>
#include <string>

#include "headrace/codec/container/receipt.hpp"
#include "headrace/codec/options.hpp"
#include "headrace/device/device.hpp"

namespace headrace::codec {

namespace container {
class Workplace;
}

// Either one of Headrace's streams, or the caller's own. It must outlive the manager.
class StreamRef {
 public:
  // The CPU. With a null stream it takes ordinary memory, and work is done when a call returns.
  static constexpr int host = -1;

  StreamRef(Stream& stream) : stream_(&stream) {}
  // `device` is a GPU's ordinal or `host`, and `native_stream` a cudaStream_t of that GPU.
  StreamRef(int device, void* native_stream);

  [[nodiscard]] Stream& get() const { return *stream_; }

 private:
  std::shared_ptr<Stream> borrowed_;
  Stream* stream_;
};

// Results are those of the latest call with the config, and asking before it has run throws.
class CompressionConfig {
 public:
  [[nodiscard]] u64 input_bytes() const { return input_bytes_; }
  // The room that the container needs.
  [[nodiscard]] u64 max_compressed_bytes() const { return max_compressed_bytes_; }
  [[nodiscard]] std::size_t scratch_bytes() const { return scratch_bytes_; }
  // What `compress` chose; it is known as soon as that returns.
  [[nodiscard]] Method method() const { return method_; }

  [[nodiscard]] bool ready() const { return receipt_.ready(); }
  [[nodiscard]] u64 compressed_bytes() const { return receipt_.value(); }

 private:
  friend class Manager;
  u64 input_bytes_ = 0;
  u64 max_compressed_bytes_ = 0;
  std::size_t scratch_bytes_ = 0;
  Method method_;
  ManagerOptions options_;
  container::Receipt receipt_;
};

class DecompressionConfig {
 public:
  // 0 if the header was refused.
  [[nodiscard]] u64 decompressed_bytes() const { return decompressed_bytes_; }
  [[nodiscard]] std::size_t scratch_bytes() const { return scratch_bytes_; }
  [[nodiscard]] Method method() const { return method_; }

  [[nodiscard]] bool ready() const;
  // The header's status at first. After `decompress` it is the data's, and asking before that has
  // run throws. The output is undefined unless it is `ok`.
  [[nodiscard]] Status status() const;
  // The cause of that status, as a lower-case phrase.
  [[nodiscard]] std::string problem() const;

 private:
  friend class Manager;
  u64 decompressed_bytes_ = 0;
  std::size_t scratch_bytes_ = 0;
  Method method_;
  ManagerOptions options_;
  Status header_status_ = Status::ok;
  std::string header_problem_;
  container::Receipt receipt_;
};

// Any manager decompresses any container.
class Manager {
 public:
  static constexpr u64 no_limit = std::numeric_limits<u64>::max();

  // Waits for the device, if the manager has scratch of its own.
  virtual ~Manager();

  [[nodiscard]] const ManagerOptions& options() const { return options_; }
  [[nodiscard]] Stream& stream() const { return stream_.get(); }

  // Later calls use this device memory, which is aligned to 256 bytes and has each config's
  // `scratch_bytes`. Without it, or after a null pointer, the manager allocates its own.
  void set_scratch(void* scratch, std::size_t bytes);

  [[nodiscard]] CompressionConfig configure_compression(u64 input_bytes) const;
  // `container` is aligned to 16 bytes and has the config's `max_compressed_bytes`.
  void compress(const void* input, void* container, CompressionConfig& config);

  // For the container that `compress` was last asked for with this config. It does not wait.
  [[nodiscard]] DecompressionConfig configure_decompression(const CompressionConfig& config) const;
  // Waits for the stream, to read the header. `bytes` may exceed the container's size. A header is
  // refused if it claims more than its container can yield, the device can hold, or `limit`.
  [[nodiscard]] DecompressionConfig configure_decompression(const void* container, u64 bytes,
                                                            u64 limit = no_limit);
  // The same for a container in host memory, without waiting.
  [[nodiscard]] DecompressionConfig configure_decompression_on_host(const void* container,
                                                                    u64 bytes,
                                                                    u64 limit = no_limit) const;
  // Reads only the `bytes` at `container`. `output` has the config's `decompressed_bytes`.
  void decompress(const void* container, u64 bytes, void* output, DecompressionConfig& config);

 protected:
  Manager(StreamRef stream, const ManagerOptions& options);

 private:
  [[nodiscard]] virtual std::size_t compress_scratch_bytes(u64 input_bytes) const = 0;
  virtual Method choose(const void* input, u64 input_bytes, void* scratch) = 0;

  StreamRef stream_;
  ManagerOptions options_;
  std::unique_ptr<container::Workplace> workplace_;
};

// Always compresses by one method.
class FormatManager : public Manager {
 public:
  FormatManager(Method method, StreamRef stream, const ManagerOptions& options = {});

  [[nodiscard]] Method method() const { return method_; }

 private:
  [[nodiscard]] std::size_t compress_scratch_bytes(u64 input_bytes) const override;
  Method choose(const void* input, u64 input_bytes, void* scratch) override;

  Method method_;
};

template <Format format>
class ManagerOf final : public FormatManager {
 public:
  explicit ManagerOf(const StreamRef& stream, const ManagerOptions& options = {})
      : FormatManager(format, stream, options) {}
};

using Lz4Manager = ManagerOf<Format::lz4>;
using SnappyManager = ManagerOf<Format::snappy>;
using DeflateManager = ManagerOf<Format::deflate>;
using GzipManager = ManagerOf<Format::gzip>;
using ZlibManager = ManagerOf<Format::zlib>;
using ZstdManager = ManagerOf<Format::zstd>;
using GdeflateManager = ManagerOf<Format::gdeflate>;
using CascadedManager = ManagerOf<Format::cascaded>;
using AnsManager = ManagerOf<Format::ans>;

// Chooses a method for each input from samples of it, so `compress` waits for the stream once.
// To choose without waiting, see chooser.hpp.
class AutoManager final : public Manager {
 public:
  explicit AutoManager(StreamRef stream, const Goal& goal = {}, const ManagerOptions& options = {});

 private:
  [[nodiscard]] std::size_t compress_scratch_bytes(u64 input_bytes) const override;
  Method choose(const void* input, u64 input_bytes, void* scratch) override;

  Goal goal_;
};

// A manager with the method and options of a container in device memory. It waits for the stream,
// and throws ErrorKind::corrupt_data if the header is refused.
std::unique_ptr<FormatManager> create_manager(const void* container, u64 bytes,
                                              const StreamRef& stream);

}  // namespace headrace::codec
