#include "headrace/codec/container/writer.hpp"

#include <array>
#include <vector>

#include "headrace/codec/codec.hpp"
#include "headrace/codec/common/scratch_layout.hpp"
#include "headrace/codec/container/header.hpp"
#include "headrace/codec/container/kernels.hpp"

namespace headrace::codec::container {
namespace {

// Slices take turns on a few lanes of scratch and on two streams, and a third stream packs them. So
// one slice's codec fills the GPU while the one before drains and is packed.
class Writer {
 public:
  Writer(const Device& device, const Header& header, ScratchLayout& scratch)
      : header_(header),
        slicing_(device, header, tuning::compress_slice_bytes, tuning::compress_slice_chunks),
        totals_(scratch.take<Totals>(1)) {
    const Method method = method_of(header);
    if (!method || header.content_bytes == 0) return;
    codec_ = &codec_of(*method);
    slot_bytes_ = round_up(codec_->compress_bound(header.size_of(0)), scratch_alignment);
    const BatchShape shape = shape_of(slicing_.at(0));
    // A codec's scratch need not grow with the batch.
    const std::size_t codec_bytes =
        greater(codec_->compress_scratch_bytes(shape),
                codec_->compress_scratch_bytes(shape_of(slicing_.at(slicing_.count() - 1))));
    const u64 most =
        codec_bytes == 0 ? tuning::slices_in_flight : tuning::slices_in_flight_with_scratch;
    lanes_.resize(lesser(most, slicing_.count()));
    for (Lane& lane : lanes_) {
      lane = {scratch.take<Chunk>(shape.chunks), scratch.take<u32>(shape.chunks),
              scratch.take<Status>(shape.chunks), scratch.take<u8>(shape.output_bytes),
              scratch.take<u8>(codec_bytes)};
    }
  }

  void write(Stream& stream, Workplace& workplace, const u8* content, u8* container,
             u64* receipt) const {
    const bool overlaps = codec_ != nullptr && slicing_.count() > 1;
    const std::array streams{&stream,
                             overlaps ? &workplace.side_stream(Priority::background) : &stream};
    Stream& packer = overlaps ? workplace.side_stream(Priority::urgent) : stream;
    std::vector<Marker> lane_is_free(lanes_.size());
    if (overlaps) lane_is_free[1] = stream.mark();
    if (codec_ == nullptr) stream.fill(totals_, 0, sizeof(Totals));

    for (u64 i = 0; i < slicing_.count(); ++i) {
      const Lane& lane = lanes_[i % lanes_.size()];
      Marker& is_free = lane_is_free[i % lanes_.size()];
      Stream& compressor = *streams.at(i % 2);
      const Packing packing{header_,     slicing_.at(i), content,    container, lane.slots,
                            slot_bytes_, lane.chunks,    lane.sizes, totals_,   receipt};
      compressor.wait_for(is_free);
      if (codec_ != nullptr) {
        launch(compressor, list_slots_kernel, packing.slice.count, packing);
        codec_->compress(compressor, shape_of(packing.slice),
                         {static_cast<u8>(header_.element_bytes)}, lane.chunks, lane.sizes,
                         lane.statuses, lane.codec_scratch);
      }
      if (overlaps) packer.wait_for(compressor.mark());
      const u64 blocks = overlaps && !packing.slice.is_last ? tuning::pack_blocks_beside_codec
                                                            : tuning::pack_blocks;
      launch(packer, pack_kernel, slicing_.blocks(packing.slice, blocks), packing);
      if (overlaps) is_free = packer.mark();
    }
    if (overlaps) stream.wait_for(packer.mark());
  }

 private:
  struct Lane {
    Chunk* chunks;
    u32* sizes;
    Status* statuses;
    u8* slots;
    u8* codec_scratch;
  };

  [[nodiscard]] BatchShape shape_of(const Slice& slice) const {
    return {slice.count, slicing_.content_bytes(slice), u64{slice.count} * slot_bytes_,
            header_.size_of(0), slot_bytes_};
  }

  Header header_;
  Slicing slicing_;
  Totals* totals_;
  const Codec* codec_ = nullptr;
  u32 slot_bytes_ = 0;
  std::vector<Lane> lanes_{Lane{}};
};

}  // namespace

std::size_t write_scratch_bytes(const Device& device, const Header& header) {
  ScratchLayout scratch;
  static_cast<void>(Writer(device, header, scratch));
  return scratch.bytes();
}

void write(Stream& stream, Workplace& workplace, const Header& header, const u8* content,
           u8* container, u64* receipt) {
  ScratchLayout scratch(workplace.scratch(write_scratch_bytes(stream.device(), header)));
  Writer(stream.device(), header, scratch).write(stream, workplace, content, container, receipt);
}

}  // namespace headrace::codec::container
