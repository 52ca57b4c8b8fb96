#include "headrace/io/feed.hpp"

#include <algorithm>
#include <chrono>
#include <iterator>
#include <utility>

#include "headrace/io/parquet/footer.hpp"
#include "headrace/io/range_upload.hpp"
#include "headrace/io/read_queue.hpp"

namespace headrace {
namespace {

// The copies go round one buffer of about this size, and overwrite each other.
constexpr u64 lap_bytes = u64{256} << 20;

std::vector<FileRange> chunk_ranges(FileSet& files, u32 file,
                                    const std::vector<std::string>& columns) {
  const auto input = files.open(file);
  const parquet::Footer footer =
      parquet::naming_file(input->path(), [&] { return parquet::read_footer(*input, columns); });
  std::vector<FileRange> ranges;
  for (const parquet::RowGroup& group : footer.row_groups) {
    for (const parquet::ColumnChunk& chunk : group.chunks) {
      ranges.push_back({file, chunk.offset, chunk.compressed_bytes});
    }
  }
  std::ranges::sort(ranges, {}, &FileRange::offset);
  return ranges;
}

Task<> feed(Context& context, FileSet& files, const std::vector<std::string>& columns,
            FeedResult& result) {
  std::vector<std::vector<FileRange>> ranges_of_file(files.size());
  std::vector<Job> footer_jobs;
  for (u32 file = 0; file < files.size(); ++file) {
    footer_jobs.emplace_back(
        [&, file](Staging&) { ranges_of_file[file] = chunk_ranges(files, file, columns); });
  }
  co_await context.run_jobs(std::move(footer_jobs));

  std::vector<std::vector<FileRange>> laps(1);
  u64 lap_size = 0;
  u64 buffer_size = 0;
  for (const std::vector<FileRange>& ranges : ranges_of_file) {
    for (const FileRange& range : ranges) {
      if (lap_size >= lap_bytes) {
        laps.emplace_back();
        lap_size = 0;
      }
      laps.back().push_back(range);
      lap_size += range.size;
      buffer_size = std::max(buffer_size, lap_size);
      result.bytes += range.size;
    }
  }

  Workspace workspace = context.workspace();
  co_await context.reserve(workspace, reserved_size(buffer_size));
  const Buffer target = workspace.allocate(buffer_size);
  co_await context.finish(workspace);
  const RangeInspector no_inspector;
  std::vector<Job> jobs;
  for (const std::vector<FileRange>& lap : laps) {
    std::ranges::move(upload_jobs(files, lap, target.data(), no_inspector),
                      std::back_inserter(jobs));
  }

  const auto queue = std::make_shared<ReadQueue>(context);
  ReadQueue::Place place(*queue, result.bytes, 0, [] { return ReadQueue::Urgency::needed; });
  const auto start = std::chrono::steady_clock::now();
  co_await place.run(std::move(jobs));
  result.seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

}  // namespace

FeedResult feed_parquet(Context& context, const std::vector<std::string>& paths,
                        const std::vector<std::string>& columns) {
  FileSet files(paths);
  FeedResult result{0, 0.0};
  context.spawn(feed(context, files, columns, result));
  context.join();
  context.throw_if_failed();
  return result;
}

}  // namespace headrace
