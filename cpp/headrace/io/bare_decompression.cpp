#include "headrace/io/bare_decompression.hpp"

#include <algorithm>
#include <array>
#include <chrono>
#include <limits>
#include <span>
#include <utility>

#include "headrace/codec/codec.hpp"
#include "headrace/io/parquet/fetch.hpp"
#include "headrace/io/parquet/page_codec.hpp"

namespace headrace::parquet {
namespace {

constexpr u64 budget_divisor = 4;
constexpr int runs = 3;

// Every chunk is a segment of one column, of which no more need be known than its pages.
std::vector<Segment> segments_of(FileSet& files, u32 file,
                                 const std::vector<std::string>& columns) {
  const auto input = files.open(file);
  const Footer footer = naming_file(input->path(), [&] { return read_footer(*input, columns); });
  std::vector<Segment> segments;
  for (const RowGroup& group : footer.row_groups) {
    for (const ColumnChunk& chunk : group.chunks) {
      const FileRange pages{file, chunk.offset, chunk.compressed_bytes};
      segments.push_back({file, group.rows, false, {{{}, pages, group.rows, 0, chunk}}});
    }
  }
  return segments;
}

Task<> time_codec(Context& context, const FetchedBatch& batch, const PageCodec& page_codec,
                  DecompressionResult& result) {
  std::vector<codec::Chunk> chunks;
  codec::BatchShape shape;
  u64 room = 0;
  for (const FetchedPage& page : batch.columns.front().pages) {
    if (page.codec != page_codec.codec || page.header.value_bytes() == 0) continue;
    for_each_block(page.header, [&](const PageBlock& block) {
      chunks.push_back({batch.body_of(page) + block.offset, nullptr, block.compressed_bytes,
                        block.uncompressed_bytes});
      shape.add(block.compressed_bytes, block.uncompressed_bytes);
      room += round_up<u64>(block.uncompressed_bytes, 16);
    });
  }
  if (chunks.empty()) co_return;
  std::ranges::sort(chunks, std::greater{}, &codec::Chunk::output_bytes);

  const codec::Codec& decoder = codec::codec_of(page_codec.format);
  Workspace workspace = context.workspace();
  const Buffer output = workspace.allocate(room);
  u8* free = output.data();
  for (codec::Chunk& chunk : chunks) {
    chunk.output = std::exchange(free, free + round_up<u64>(chunk.output_bytes, 16));
  }
  const Buffer listed = workspace.upload(chunks);
  const Buffer statuses = workspace.allocate_array<codec::Status>(std::ssize(chunks));
  const Buffer scratch = workspace.allocate(decoder.decompress_scratch_bytes(shape));
  co_await context.finish(workspace);

  std::chrono::duration<double> best(std::numeric_limits<double>::max());
  for (int run = 0; run < (context.device().is_host() ? 1 : runs); ++run) {
    const auto start = std::chrono::steady_clock::now();
    decoder.decompress(workspace.stream(), shape, listed.as<codec::Chunk>(),
                       statuses.as<codec::Status>(), scratch.data());
    co_await context.finish(workspace);
    best = std::min<std::chrono::duration<double>>(best, std::chrono::steady_clock::now() - start);
  }
  const Buffer seen = workspace.download(statuses);
  co_await context.finish(workspace);
  for (const codec::Status status : std::span(seen.as<codec::Status>(), chunks.size())) {
    if (status != codec::Status::ok)
      damaged("a page cannot be decompressed: ", codec::describe(status));
  }
  result.output_bytes += shape.output_bytes;
  result.seconds += best.count();
}

Task<> time_all(Context& context, FileSet& files, const std::vector<FileColumns>& wanted,
                DecompressionResult& result) {
  std::vector<std::vector<Segment>> by_file(wanted.size());
  std::vector<Job> jobs;
  for (u32 file = 0; file < wanted.size(); ++file) {
    jobs.emplace_back(
        [&, file](Staging&) { by_file[file] = segments_of(files, file, wanted[file].columns); });
  }
  co_await context.run_jobs(std::move(jobs));

  std::vector<std::vector<Segment>> laps(1);
  u64 lap_bytes = 0;
  for (const std::vector<Segment>& segments : by_file) {
    for (const Segment& segment : segments) {
      if (lap_bytes > context.memory().budget->limit() / budget_divisor) {
        laps.emplace_back();
        lap_bytes = 0;
      }
      laps.back().push_back(segment);
      lap_bytes += segment.parts.front().chunk.uncompressed_bytes;
    }
  }

  const Schema schema{{"any", {TypeId::binary}}};
  Catalog catalog;
  ColumnType narrowest;
  narrowest.format.kind = ValueKind::boolean;
  catalog.types.assign(wanted.size(), std::vector(1, narrowest));
  const ScanInputs inputs{files, schema, catalog};
  const JobRunner run = plain_runner(context);
  for (const std::vector<Segment>& lap : laps) {
    const std::optional<FetchedBatch> batch = co_await fetch_batch(context, inputs, lap, run);
    for (const PageCodec& page_codec : page_codecs)
      co_await time_codec(context, *batch, page_codec, result);
  }
}

}  // namespace
}  // namespace headrace::parquet

namespace headrace {

DecompressionResult time_bare_decompression(Context& context,
                                            const std::vector<FileColumns>& files) {
  std::vector<std::string> paths;
  for (const FileColumns& file : files) paths.push_back(file.path);
  FileSet file_set(std::move(paths));
  DecompressionResult result;
  context.spawn(parquet::time_all(context, file_set, files, result));
  context.join();
  context.throw_if_failed();
  return result;
}

}  // namespace headrace
