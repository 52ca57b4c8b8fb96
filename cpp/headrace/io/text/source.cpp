#include "headrace/io/text/source.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

#include "headrace/io/text/tuning.hpp"

namespace headrace::text {
namespace {

CsvOptions lines_of(const TextScanRequest& request) {
  return request.csv ? *request.csv : bare_lines('\n');
}

// A quote between a delimiter and an ordinary byte opens a field, and one the other way round
// closes it.
bool seems_to_start_quoted(std::string_view text, const CsvOptions& csv) {
  const auto is_delimiter = [&](char byte) {
    return byte == csv.separator || byte == csv.line_end || byte == '\r';
  };
  const auto quote = static_cast<char>(*csv.quote);
  bool is_odd = false;
  for (std::size_t at = text.find(quote); at < text.size() - 1; at = text.find(quote, at + 1)) {
    const char before = at == 0 ? static_cast<char>(csv.line_end) : text[at - 1];
    const char after = text[at + 1];
    if (before != quote && after != quote && is_delimiter(before) != is_delimiter(after)) {
      return is_delimiter(after) != is_odd;
    }
    is_odd = !is_odd;
  }
  return false;
}

u64 guess_line_start(ByteStream& stream, u64 position, u64 first_row, const CsvOptions& csv) {
  if (position <= first_row) return first_row;
  if (position >= stream.file().size()) return stream.file().size();
  stream.seek(position);
  stream.skip_line(bare_lines(csv.line_end));
  if (!csv.quote) return stream.position();
  const std::string_view text = stream.peek(tuning::guess_bytes).substr(0, tuning::guess_bytes);
  if (!text.empty() && seems_to_start_quoted(text, csv)) stream.skip_line(csv, true);
  return stream.position();
}

std::vector<u64> sizes_of(const std::vector<std::string>& paths) {
  std::vector<u64> sizes;
  sizes.reserve(paths.size());
  for (const std::string& path : paths) sizes.push_back(version_of(path).size);
  return sizes;
}

}  // namespace

BlockSource::BlockSource(Context& context, const TextScanRequest& request)
    : context_(context), request_(request), lines_(lines_of(request)), files_(request.paths) {}

void BlockSource::find_shares() {
  std::vector<u64> sizes = sizes_of(request_.paths);
  // An empty or missing file is some rank's too.
  for (u64& size : sizes) size = std::max<u64>(size, 1);
  const u64 total = std::reduce(sizes.begin(), sizes.end());
  const QuerySettings& settings = context_.settings();
  const auto cut = [&](int rank) { return static_cast<u64>(u128{total} * rank / settings.ranks); };
  const u64 begin = cut(settings.rank);
  const u64 end = cut(settings.rank + 1);
  total_bytes_ = end - begin;
  u64 start = 0;
  for (u32 file = 0; file < sizes.size(); start += sizes[file++]) {
    if (std::max(begin, start) >= std::min(end, start + sizes[file])) continue;
    const bool takes_rest = end >= start + sizes[file];
    shares_.push_back({file, std::max(begin, start) - start, takes_rest ? ~u64{0} : end - start});
  }
  if (!request_.csv) return;
  expected_names_ = request_.csv->heading.expected_names;
  for (u32 file = 0; file < sizes.size() && expected_names_.empty(); ++file) {
    ByteStream stream(files_.open(file));
    expected_names_ = read_heading(stream, *request_.csv).names;
  }
}

void BlockSource::open(const Share& share, OpenFile& file) {
  auto stream = std::make_unique<ByteStream>(files_.open(share.file));
  // A compressed file belongs to the rank that has its first byte.
  if (stream->is_compressed() && share.begin > 0) return;
  FilePart part{share.file};
  if (request_.csv) {
    part.heading = read_heading(*stream, *request_.csv);
    part.fields = find_fields(files_.path(share.file), part.heading, expected_names_, request_);
    if (part.heading.names.empty()) return;
  }
  part.first_row = part.begin = stream->position();
  if (stream->is_compressed()) {
    if (stream->peek(request_.slice ? 1 : tuning::inflated_block_bytes + 1).empty()) return;
    file.stream = std::move(stream);
  } else {
    part.begin = guess_line_start(*stream, share.begin, part.first_row, lines_);
    part.end = guess_line_start(*stream, share.end, part.first_row, lines_);
    if (part.begin == part.end) return;
    if (part.begin > part.end) {
      fail(ErrorKind::unsupported, files_.path(share.file), ", byte ", part.end,
           ": its quotes do not show where a row begins");
    }
    part.ends_file = part.end == stream->file().size();
    u8 last = 0;
    stream->file().read(part.end - 1, {&last, 1});
    file.lacks_line_end = last != lines_.line_end;
  }
  file.position = part.begin;
  file.part = std::make_shared<FilePart>(std::move(part));
}

Task<> BlockSource::open_files() {
  std::vector<Job> jobs;
  for (; !shares_.empty() && jobs.size() < tuning::files_opened_together; shares_.pop_front()) {
    jobs.emplace_back([this, share = shares_.front(), &file = open_.emplace_back()](Staging&) {
      try {
        open(share, file);
      } catch (const Error&) {
        file.error = std::current_exception();
      }
    });
  }
  return context_.run_jobs(std::move(jobs));
}

void BlockSource::inflate_block(OpenFile& file, Block& block) const {
  const std::string_view text = file.stream->peek(block.size + 1);
  block.is_last = text.size() <= block.size;
  block.inflated = text.substr(0, block.size);
  block.size = block.inflated.size();
  file.lacks_line_end = text.back() != lines_.line_end;
  file.stream->skip(block.size);
  if (block.is_last) context_.counters().bytes_read += file.stream->file().size();
}

Task<std::optional<Block>> BlockSource::next(u64 most_bytes) {
  if (!std::exchange(has_started_, true)) {
    Job job = [this](Staging&) { find_shares(); };
    co_await context_.run_job(std::move(job));
  }
  while (open_.empty() || !open_.front().part) {
    if (open_.empty()) {
      if (shares_.empty()) co_return std::nullopt;
      co_await open_files();
    } else if (open_.front().error) {
      std::rethrow_exception(open_.front().error);
    } else {
      open_.pop_front();
    }
  }
  OpenFile& file = open_.front();
  Block block{file.part, file.position};
  if (file.stream) {
    block.size = std::min(most_bytes, tuning::inflated_block_bytes);
    Job job = [&](Staging&) { inflate_block(file, block); };
    co_await context_.run_job(std::move(job));
  } else {
    block.size = std::min(most_bytes, file.part->end - file.position);
    block.is_last = file.position + block.size == file.part->end;
  }
  file.position += block.size;
  block.lacks_line_end = block.is_last && file.lacks_line_end;
  if (block.is_last) open_.pop_front();
  co_return block;
}

Task<std::optional<u64>> BlockSource::lines_before(const FilePart& part) {
  std::optional<u64> lines = part.heading.lines;
  if (part.begin == part.first_row) co_return lines;
  Job count = [&](Staging&) {
    ByteStream stream(files_.open(part.file));
    stream.seek(part.first_row);
    while (stream.position() < part.begin && !context_.failed() && stream.skip_line(lines_)) {
      ++*lines;
    }
    if (stream.position() != part.begin) lines.reset();
  };
  co_await context_.run_job(std::move(count));
  co_return lines;
}

double estimate_rows(const TextScanRequest& request) {
  constexpr double usual_compression = 4;
  const std::vector<u64> sizes = sizes_of(request.paths);
  auto rows = static_cast<double>(std::reduce(sizes.begin(), sizes.end()));
  try {
    ByteStream stream(std::make_shared<InputFile>(request.paths.at(0)));
    const std::string_view text = stream.peek(tuning::headroom_bytes);
    const auto lines = std::ranges::count(text, static_cast<char>(lines_of(request).line_end));
    rows *= static_cast<double>(lines + 1) / static_cast<double>(text.size() + 1);
    return stream.is_compressed() ? rows * usual_compression : rows;
  } catch (const Error&) {
    return rows;  // The scan reports it.
  }
}

}  // namespace headrace::text
