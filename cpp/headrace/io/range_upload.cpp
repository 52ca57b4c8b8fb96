#include "headrace/io/range_upload.hpp"

#include <algorithm>

#include "headrace/io/remote_files.hpp"

namespace headrace {
namespace {

struct Position {
  std::size_t range = 0;
  u64 offset = 0;
};

// Calls `visit(range, offset in the range, bytes)` for each part of the ranges that a piece holds.
template <class Visit>
void for_each_part(std::span<const FileRange> ranges, Position from, std::span<u8> piece,
                   const Visit& visit) {
  for (; !piece.empty(); from = {from.range + 1, 0}) {
    const u64 size = std::min<u64>(ranges[from.range].size - from.offset, piece.size());
    if (size > 0) visit(from.range, from.offset, piece.first(size));
    piece = piece.subspan(size);
  }
}

// A remote file's next ranges are fetched side by side, and near neighbours together.
void announce(const FileSet& files, std::span<const FileRange> ranges, Position from) {
  FileRange pending;
  for (u64 left = RemoteFiles::ahead_bytes; left > 0 && from.range < ranges.size();
       from = {from.range + 1, 0}) {
    const FileRange& range = ranges[from.range];
    const u64 offset = range.offset + from.offset;
    const u64 end = pending.offset + pending.size;
    if (pending.size == 0 || range.file != pending.file || offset < end ||
        offset - end > RemoteFiles::bridged_bytes) {
      files.announce(pending.file, pending.offset, pending.size);
      pending = {range.file, offset, 0};
    }
    const u64 size = std::min(left, range.size - from.offset);
    left -= std::min(left, offset + size - pending.offset - pending.size);
    pending.size = offset + size - pending.offset;
  }
  files.announce(pending.file, pending.offset, pending.size);
}

void read_piece(FileSet& files, std::span<const FileRange> ranges, Position from,
                std::span<u8> piece) {
  if (files.may_be_remote()) announce(files, ranges, from);
  FileRange pending;
  u8* target = piece.data();
  const auto flush = [&] {
    if (pending.size > 0) files.open(pending.file)->read(pending.offset, {target, pending.size});
    target += pending.size;
  };
  for_each_part(ranges, from, piece, [&](std::size_t index, u64 offset, std::span<u8> part) {
    const FileRange& range = ranges[index];
    if (range.file != pending.file || range.offset + offset != pending.offset + pending.size) {
      flush();
      pending = {range.file, range.offset + offset, 0};
    }
    pending.size += part.size();
  });
  flush();
}

// Moves past one piece and returns its size. Pieces are filled even if that splits a range, since
// every copy costs the link a fixed time.
u64 advance_one_piece(std::span<const FileRange> ranges, u64 piece_bytes, Position& position) {
  u64 size = 0;
  for (; position.range < ranges.size(); position = {position.range + 1, 0}) {
    const u64 left = ranges[position.range].size - position.offset;
    const u64 room = piece_bytes - size;
    if (left > room) {
      position.offset += room;
      return size + room;
    }
    size += left;
  }
  return size;
}

}  // namespace

std::vector<Job> upload_jobs(FileSet& files, std::span<const FileRange> ranges, u8* device_target,
                             const RangeInspector& inspect, u64 piece_bytes) {
  std::vector<Job> jobs;
  for (Position position; position.range < ranges.size();) {
    const Position from = position;
    const u64 size = advance_one_piece(ranges, piece_bytes, position);
    if (size == 0) break;
    jobs.emplace_back([&files, &inspect, ranges, from, size, device_target](Staging& staging) {
      staging.upload(device_target, size, [&](std::size_t, std::span<u8> piece) {
        read_piece(files, ranges, from, piece);
        if (!inspect) return;
        for_each_part(ranges, from, piece, [&](std::size_t range, u64 offset, std::span<u8> part) {
          if (offset == 0) inspect(range, part);
        });
      });
    });
    device_target += size;
  }
  return jobs;
}

}  // namespace headrace
