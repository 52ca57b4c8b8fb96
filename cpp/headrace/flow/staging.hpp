// One worker thread's way to and from the device: a stream and a ring of pinned buffers, small
// enough to stay in the CPU's cache. The host fills or drains one while the link moves another.
#pragma once

#include <array>
#include <cstddef>
#include <functional>
#include <span>

#include "headrace/device/device.hpp"

namespace headrace {

class Staging {
 public:
  // Each copy costs the link a fixed time, which smaller pieces do not earn back.
  static constexpr std::size_t piece_bytes = std::size_t{2} << 20;
  static constexpr std::size_t ring_pieces = 2;
  static constexpr std::size_t ring_bytes = ring_pieces * piece_bytes;

  // `ring` is `ring_bytes` of pinned memory.
  Staging(Device& device, u8* ring);

  // Calls `fill` for consecutive pieces of at most `piece_bytes`, and copies each to the device.
  // The last copies may still be under way on return.
  void upload(u8* device_target, std::size_t bytes,
              const std::function<void(std::size_t offset, std::span<u8> piece)>& fill);

  // Copies from the device, and calls `drain` for consecutive pieces of at most `piece_bytes`.
  void download(const u8* device_source, std::size_t bytes,
                const std::function<void(std::size_t offset, std::span<const u8> piece)>& drain);

  [[nodiscard]] Stream& stream() const { return *stream_; }

 private:
  struct Piece {
    u8* memory = nullptr;
    Marker idle;
  };
  Piece& next_piece();

  StreamLease stream_;
  std::array<Piece, ring_pieces> pieces_;
  std::size_t turn_ = 0;
};

}  // namespace headrace
