#include "headrace/codec/container/reader.hpp"

#include "headrace/codec/codec.hpp"
#include "headrace/codec/common/scratch_layout.hpp"
#include "headrace/codec/container/header.hpp"
#include "headrace/codec/container/kernels.hpp"
#include "headrace/codec/container/summing_decoder.hpp"

namespace headrace::codec::container {
namespace {

class Reader {
 public:
  Reader(const Device& device, const Header& expected, ScratchLayout& scratch)
      : slicing_(device, expected, tuning::decompress_slice_bytes,
                 tuning::decompress_slice_chunks) {
    args_.source.expected = expected;
    const Slice first = slicing_.at(0);
    const Method method = method_of(expected);
    if (expected.flags == has_checksum) {
      decoder_adds_up_ = method == Format::cascaded;
      const u64 multiprocessors = device.properties().multiprocessors;
      if (!method || decoder_adds_up_) {
        args_.share = Share::not_the_codecs;
      } else if (expected.content_bytes < multiprocessors * tuning::checksum_aside_bytes) {
        args_.share = Share::everything;
      } else {
        adds_up_aside_ = true;
      }
      args_.source.sum_count =
          slicing_.blocks(first, adds_up_aside_ ? tuning::checksum_blocks : tuning::unpack_blocks);
    }
    args_.source.sums = scratch.take<u64>(args_.source.sum_count);
    args_.chunks = scratch.take<Chunk>(first.count);
    args_.verdicts = scratch.take<u32>(first.count);
    args_.status_so_far = scratch.take<Status>(1);
    if (!method || first.count == 0) {
      args_.statuses = reinterpret_cast<const Status*>(args_.verdicts);
      return;
    }
    codec_ = &codec_of(*method);
    args_.statuses = statuses_ = scratch.take<Status>(first.count);
    // A codec's scratch need not grow with the batch.
    codec_scratch_ = scratch.take<u8>(
        greater(codec_->decompress_scratch_bytes(shape_of(first)),
                codec_->decompress_scratch_bytes(shape_of(slicing_.at(slicing_.count() - 1)))));
  }

  void read(Stream& stream, Workplace& workplace, const u8* container, u64 bytes, u8* content,
            u64* receipt) {
    args_.source.container = container;
    args_.source.bytes = bytes;
    args_.content = content;
    args_.receipt = receipt;
    // Decoders are safe on any input, so they need not wait for the checksum.
    Stream* aside = adds_up_aside_ ? &workplace.side_stream(Priority::urgent) : nullptr;
    for (u64 i = 0; i < slicing_.count(); ++i) {
      args_.slice = slicing_.at(i);
      if (i > 0 && args_.share == Share::everything) args_.share = Share::nothing;
      launch(stream, unpack_kernel, slicing_.blocks(args_.slice, tuning::unpack_blocks), args_);
      const Marker listed = i == 0 && aside != nullptr ? stream.mark() : Marker();
      if (decoder_adds_up_) {
        launch(stream, cascaded::cascaded_summing_decode_kernel, args_.slice.count,
               {{args_.chunks, statuses_}, container, args_.source.sums, args_.source.sum_count});
      } else if (codec_ != nullptr) {
        codec_->decompress(stream, shape_of(args_.slice), args_.chunks, statuses_, codec_scratch_);
      }
      if (i == 0 && aside != nullptr) {
        aside->wait_for(listed);
        launch(*aside, add_up_body_kernel, args_.source.sum_count, args_.source);
      }
      if (args_.slice.is_last && aside != nullptr) stream.wait_for(aside->mark());
      launch(stream, conclude_kernel, 1, args_);
    }
  }

 private:
  // No chunk's input is larger than its output.
  [[nodiscard]] BatchShape shape_of(const Slice& slice) const {
    const u64 bytes = slicing_.content_bytes(slice);
    const u32 largest = args_.source.expected.size_of(0);
    return {slice.count, bytes, bytes, largest, largest};
  }

  Slicing slicing_;
  Unpacking args_{};
  bool adds_up_aside_ = false;
  bool decoder_adds_up_ = false;
  const Codec* codec_ = nullptr;
  Status* statuses_ = nullptr;
  u8* codec_scratch_ = nullptr;
};

}  // namespace

std::size_t read_scratch_bytes(const Device& device, const Header& expected) {
  ScratchLayout scratch;
  static_cast<void>(Reader(device, expected, scratch));
  return scratch.bytes();
}

void read(Stream& stream, Workplace& workplace, const Header& expected, const u8* container,
          u64 bytes, u8* content, u64* receipt) {
  ScratchLayout scratch(workplace.scratch(read_scratch_bytes(stream.device(), expected)));
  Reader(stream.device(), expected, scratch)
      .read(stream, workplace, container, bytes, content, receipt);
}

}  // namespace headrace::codec::container
