#include "headrace/flow/staging.hpp"

#include <algorithm>

#include "headrace/flow/meter.hpp"
#include "headrace/flow/shared_uploads.hpp"

namespace headrace {

Staging::Staging(Device& device, u8* ring) : stream_(device.lease_stream()) {
  for (std::size_t i = 0; i < ring_pieces; ++i) pieces_[i].memory = ring + (i * piece_bytes);
}

Staging::Piece& Staging::next_piece() {
  Piece& piece = pieces_[turn_++ % ring_pieces];
  piece.idle.wait();
  return piece;
}

void Staging::upload(u8* device_target, std::size_t bytes,
                     const std::function<void(std::size_t, std::span<u8>)>& fill) {
  if (bytes == 0) return;
  const Span span("copy to device");
  for (std::size_t offset = 0; offset < bytes; offset += piece_bytes) {
    const std::size_t size = std::min(piece_bytes, bytes - offset);
    Piece& piece = next_piece();
    fill(offset, {piece.memory, size});
    if (SharedUploads* shared = SharedUploads::current()) {
      piece.idle = shared->copy(stream_->device(), device_target + offset, piece.memory, size);
    } else {
      stream_->copy(device_target + offset, piece.memory, size, CopyKind::to_device);
      piece.idle = stream_->mark();
    }
  }
}

void Staging::download(const u8* device_source, std::size_t bytes,
                       const std::function<void(std::size_t, std::span<const u8>)>& drain) {
  const Span span("copy to host");
  const auto fetch = [&](std::size_t offset) -> Piece* {
    if (offset >= bytes) return nullptr;
    Piece& piece = next_piece();
    stream_->copy(piece.memory, device_source + offset, std::min(piece_bytes, bytes - offset),
                  CopyKind::to_host);
    piece.idle = stream_->mark();
    return &piece;
  };
  const Piece* arriving = fetch(0);
  for (std::size_t offset = 0; offset < bytes; offset += piece_bytes) {
    const Piece* current = arriving;
    arriving = fetch(offset + piece_bytes);
    current->idle.wait();
    drain(offset, {current->memory, std::min(piece_bytes, bytes - offset)});
  }
}

}  // namespace headrace
