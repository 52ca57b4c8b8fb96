// The codecs' C API and managers, as they are. Device memory is passed by its address.
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/unique_ptr.h>

#include <tuple>

#include "headrace/codec/manager.hpp"
#include "headrace/device/error.hpp"
#include "python/bindings.hpp"
#include "python/device_queue.hpp"

namespace nb = nanobind;
using nb::literals::operator""_a;

namespace headrace {
namespace {

using Address = std::size_t;
using Scratch = std::tuple<Address, std::size_t>;

void check(hr_codec_result result) {
  if (result == HR_CODEC_SUCCESS) return;
  fail(result == HR_CODEC_DEVICE_ERROR ? ErrorKind::device : ErrorKind::internal,
       hr_codec_last_error());
}

hr_codec_scratch for_c(const Scratch& scratch) {
  return {at_address(std::get<0>(scratch)), std::get<1>(scratch)};
}

// Turns a C function's last argument into a result.
template <class... Arguments>
std::size_t size_from(auto function, Arguments... arguments) {
  std::size_t bytes = 0;
  check(function(arguments..., &bytes));
  return bytes;
}

void bind_batches(nb::module_& module) {
  module.def("describe_chunk_status", &hr_codec_describe_status, "status"_a);
  module.def(
      "compress_bound",
      [](int format, std::size_t bytes) {
        return size_from(hr_codec_compress_bound, format, bytes);
      },
      "format"_a, "size"_a);

  using Batch = hr_codec_batch;
  nb::class_<Batch>(module, "CodecBatch")
      .def(nb::init<int, std::size_t, std::size_t, std::size_t, u32>(), "format"_a, "chunks"_a,
           "largest_size"_a, "total_size"_a, "element_size"_a = 0)
      .def_prop_ro(
          "compress_scratch",
          [](const Batch& self) { return size_from(hr_codec_compress_scratch_bytes, self); })
      .def_prop_ro("measure_scratch",
                   [](const Batch& self) {
                     return size_from(hr_codec_decompressed_sizes_scratch_bytes, self.chunks);
                   })
      .def_prop_ro(
          "decompress_scratch",
          [](const Batch& self) { return size_from(hr_codec_decompress_scratch_bytes, self); })
      .def(
          "compress",
          [](const Batch& self, DeviceQueue& queue, Address inputs, Address input_sizes,
             Address outputs, Address room, Address sizes, Address statuses,
             const Scratch& scratch) {
            check(hr_codec_compress(
                self, at_address<const void*>(inputs), at_address<std::size_t>(input_sizes),
                at_address<void*>(outputs), at_address<std::size_t>(room),
                at_address<std::size_t>(sizes), at_address<hr_codec_status>(statuses),
                for_c(scratch), queue.for_c()));
          },
          WithoutGil())
      .def(
          "measure",
          [](const Batch& self, DeviceQueue& queue, Address inputs, Address input_sizes,
             Address sizes, Address statuses, const Scratch& scratch) {
            check(hr_codec_decompressed_sizes(
                self.format, self.chunks, at_address<const void*>(inputs),
                at_address<std::size_t>(input_sizes), at_address<std::size_t>(sizes),
                at_address<hr_codec_status>(statuses), for_c(scratch), queue.for_c()));
          },
          WithoutGil())
      .def(
          "decompress",
          [](const Batch& self, DeviceQueue& queue, Address inputs, Address input_sizes,
             Address outputs, Address sizes, Address statuses, const Scratch& scratch) {
            check(hr_codec_decompress(
                self, at_address<const void*>(inputs), at_address<std::size_t>(input_sizes),
                at_address<void*>(outputs), at_address<std::size_t>(sizes),
                at_address<hr_codec_status>(statuses), for_c(scratch), queue.for_c()));
          },
          WithoutGil());
}

void bind_configs(nb::module_& module) {
  using codec::CompressionConfig;
  using codec::DecompressionConfig;
  nb::class_<CompressionConfig>(module, "CompressionConfig")
      .def_prop_ro("room", &CompressionConfig::max_compressed_bytes)
      .def_prop_ro("scratch", &CompressionConfig::scratch_bytes)
      .def_prop_ro("size", &CompressionConfig::compressed_bytes);
  nb::class_<DecompressionConfig>(module, "DecompressionConfig")
      .def_prop_ro("size", &DecompressionConfig::decompressed_bytes)
      .def_prop_ro("scratch", &DecompressionConfig::scratch_bytes)
      .def_prop_ro("problem", [](const DecompressionConfig& self) {
        return self.status() == codec::Status::ok ? std::nullopt : std::optional(self.problem());
      });
}

std::unique_ptr<codec::Manager> make_manager(DeviceQueue& queue, std::optional<u8> format,
                                             u32 chunk_bytes, u8 element_bytes, bool checksums,
                                             u8 goal, f64 link_rate) {
  const codec::ManagerOptions options{chunk_bytes, element_bytes, checksums};
  if (format) {
    return std::make_unique<codec::FormatManager>(static_cast<codec::Format>(*format),
                                                  queue.stream(), options);
  }
  return std::make_unique<codec::AutoManager>(
      queue.stream(), codec::Goal{static_cast<codec::Goal::Kind>(goal), link_rate}, options);
}

void bind_manager(nb::module_& module) {
  using codec::Manager;
  nb::class_<Manager>(module, "CodecManager")
      .def("set_scratch", [](Manager& self, Address address,
                             std::size_t bytes) { self.set_scratch(at_address(address), bytes); })
      .def("configure_compression", &Manager::configure_compression)
      .def(
          "compress",
          [](Manager& self, Address input, Address container, codec::CompressionConfig& config) {
            self.compress(at_address(input), at_address(container), config);
          },
          WithoutGil())
      .def(
          "configure_decompression",
          [](Manager& self, Address container, u64 bytes, u64 limit) {
            return self.configure_decompression(at_address(container), bytes, limit);
          },
          WithoutGil())
      .def(
          "decompress",
          [](Manager& self, Address container, u64 bytes, Address output,
             codec::DecompressionConfig& config) {
            self.decompress(at_address(container), bytes, at_address(output), config);
          },
          WithoutGil());
  module.def("codec_manager", &make_manager, "queue"_a, "format"_a.none() = nb::none(),
             "chunk_size"_a = codec::ManagerOptions{}.chunk_bytes, "element_size"_a = 0,
             "checksums"_a = true, "goal"_a = 0, "link_rate"_a = 0.0, nb::keep_alive<0, 1>());
}

}  // namespace

void bind_codecs(nb::module_& module) {
  bind_batches(module);
  bind_configs(module);
  bind_manager(module);
}

}  // namespace headrace
