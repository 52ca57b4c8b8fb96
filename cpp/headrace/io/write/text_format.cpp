// Rows that are already text. Compressed, they are a series of gzip members or Zstd frames.
#include <algorithm>
#include <utility>

#include "headrace/io/write/compression.hpp"
#include "headrace/io/write/format.hpp"
#include "headrace/io/write/survey.hpp"
#include "headrace/io/write/tuning.hpp"

namespace headrace::writing {
namespace {

Task<EncodedBatch> join_lines(Context& context, Workspace& workspace, Chunk chunk,
                              const std::vector<i64>& group_rows) {
  std::vector<LeafSurvey> leaves;
  leaves.push_back({{chunk.columns.front()}, leaf_of(chunk.columns.front())});
  LeafSurvey& lines = leaves.front();
  lines.leaf.plain_width = 0;
  co_await survey(context, workspace, leaves, group_rows, chunk.rows);
  Assembly text;
  text.add(lines.leaf, lines.all, 0, lines.marks.back().values, lines.marks.back().text_bytes);
  EncodedBatch batch;
  batch.bytes = co_await assemble(context, workspace, text);
  for (std::size_t i = 0; i < group_rows.size(); ++i) {
    batch.groups.push_back({lines.marks[i + 1].text_bytes - lines.marks[i].text_bytes});
  }
  co_return batch;
}

class TextFormat final : public FileFormat {
 public:
  explicit TextFormat(const FileSinkRequest& request) : request_(request) {}

  [[nodiscard]] std::string head() const override { return request_.empty_file; }
  [[nodiscard]] std::string tail(const FileIndex& /*index*/) const override { return {}; }

  Task<EncodedBatch> encode(Context& context, Workspace& workspace, Chunk chunk,
                            std::vector<i64> group_rows) const override {
    EncodedBatch batch = co_await join_lines(context, workspace, std::move(chunk), group_rows);
    if (request_.compression == FileSinkRequest::Compression::none) co_return batch;

    constexpr u64 step = tuning::compressed_text_bytes;
    Pieces pieces{std::move(batch.bytes), {}};
    const u8* start = pieces.storage.data();
    for (const EncodedGroup& group : batch.groups) {
      for (u64 at = 0; at < group.bytes; at += step) {
        pieces.each.push_back({start + at, std::min(step, group.bytes - at)});
      }
      start += group.bytes;
    }
    pieces = co_await compress(context, workspace, request_.compression, std::move(pieces));
    Assembly file;
    auto piece = pieces.each.begin();
    for (EncodedGroup& group : batch.groups) {
      const u64 before = file.size();
      for (u64 at = 0; at < group.bytes; at += step) file.add(*piece++);
      group.bytes = file.size() - before;
    }
    batch.bytes = co_await assemble(context, workspace, file);
    co_return batch;
  }

 private:
  const FileSinkRequest& request_;
};

}  // namespace

std::unique_ptr<FileFormat> text_format(const FileSinkRequest& request) {
  return std::make_unique<TextFormat>(request);
}

}  // namespace headrace::writing
