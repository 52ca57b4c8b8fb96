// A run of a container's chunks that a codec gets as one batch, and how blocks share its copying.
#pragma once

#include "headrace/codec/batch.hpp"
#include "headrace/codec/container/format.hpp"
#include "headrace/codec/container/tuning.hpp"
#include "headrace/device/device.hpp"

namespace headrace::codec::container {

struct Slice {
  u64 first;
  u32 count;
  u32 pieces_per_chunk;
  bool is_last;

  [[nodiscard]] HR_HOST_DEVICE u32 pieces() const { return count * pieces_per_chunk; }
  // Block b takes the pieces from first_piece(b) up to first_piece(b + 1).
  [[nodiscard]] HR_HOST_DEVICE u32 first_piece(u32 block, u32 blocks) const {
    return lesser(pieces(), block * divide_up(pieces(), blocks));
  }
};

// Slices of about equal size. Empty content has one, without chunks.
class Slicing {
 public:
  // The limits are for each multiprocessor.
  Slicing(const Device& device, const Header& header, u64 most_bytes, u64 most_chunks)
      : header_(header), multiprocessors_(device.properties().multiprocessors) {
    const u64 most = lesser(multiprocessors_ * most_chunks,
                            divide_up<u64>(multiprocessors_ * most_bytes, header.chunk_bytes));
    chunks_each_ = divide_up(header.chunks(), greater<u64>(1, divide_up(header.chunks(), most)));
    count_ = chunks_each_ == 0 ? 1 : divide_up(header.chunks(), chunks_each_);
  }

  [[nodiscard]] u64 count() const { return count_; }

  [[nodiscard]] Slice at(u64 index) const {
    const u64 first = index * chunks_each_;
    return {first, static_cast<u32>(lesser(chunks_each_, header_.chunks() - first)),
            divide_up(header_.chunk_bytes, tuning::piece_bytes), index + 1 == count_};
  }

  // No slice has more chunks, or more content, than the first.
  [[nodiscard]] u64 content_bytes(const Slice& slice) const {
    return lesser(u64{slice.count} * header_.chunk_bytes,
                  header_.content_bytes - slice.first * header_.chunk_bytes);
  }

  [[nodiscard]] u32 blocks(const Slice& slice, u64 per_multiprocessor) const {
    return greater<u64>(1, lesser<u64>(slice.pieces(), per_multiprocessor * multiprocessors_));
  }

 private:
  Header header_;
  u64 multiprocessors_;
  u64 count_;
  u64 chunks_each_;
};

}  // namespace headrace::codec::container
