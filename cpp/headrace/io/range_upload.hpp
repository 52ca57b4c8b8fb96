// Copies ranges of files to the device, back to back, on the worker threads.
// Small ranges share one pinned piece and one copy, and neighbours in a file share one read.
#pragma once

#include <cstddef>
#include <functional>
#include <span>
#include <vector>

#include "headrace/flow/context.hpp"
#include "headrace/io/input_file.hpp"

namespace headrace {

struct FileRange {
  u32 file = 0;
  u64 offset = 0;
  u64 size = 0;
};

// Called once for each range that is not empty, on a worker thread, with as many of its first bytes
// as are at hand.
using RangeInspector = std::function<void(std::size_t range, std::span<const u8> head)>;

// `inspect` may be empty. It, `files` and `ranges` must outlive the jobs, each of which copies at
// most `piece_bytes`.
std::vector<Job> upload_jobs(FileSet& files, std::span<const FileRange> ranges, u8* device_target,
                             const RangeInspector& inspect, u64 piece_bytes = Staging::piece_bytes);

}  // namespace headrace
