#include "headrace/operators/text_scan.hpp"

#include <algorithm>
#include <cstring>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "headrace/io/range_upload.hpp"
#include "headrace/io/text/parser.hpp"
#include "headrace/io/text/tuning.hpp"

namespace headrace {
namespace {

using text::Block;
using text::DeviceText;
using text::Flaw;
using text::Lines;

// Each block is an actor. Blocks are read side by side and parsed side by side. In between they
// take turns to find their line ends, since each starts with the line that the one before left
// unfinished. They also end in turn, so that only the first flaw counts.
class TextScan {
 public:
  TextScan(Context& context, const TextScanRequest& request, ScanQuota& quota, Channel& output)
      : context_(context),
        request_(request),
        quota_(quota),
        output_(output),
        source_(context, request),
        parser_(context, request),
        changed_(context.runtime()) {}

  Task<> run() {
    std::exception_ptr error;
    try {
      co_await start_blocks();
    } catch (...) {
      error = std::current_exception();
    }
    std::unique_lock lock(mutex_);
    while (running_ > 0) co_await changed_.wait(lock);
    context_.throw_if_failed();
    if (error && is_wanted()) std::rethrow_exception(error);
  }

 private:
  struct Work {
    std::size_t index;
    Block block;
    std::shared_ptr<void> share;
    Lines lines{};
    u64 first_chunk = 0;
    u64 chunks = 0;
    u64 sent_chunks = 0;
    i64 rows = 0;  // Before any flaw, at least.
    std::optional<Flaw> flaw{};
  };

  // What a block hands to the next.
  struct Carry {
    Buffer unfinished{};
    u64 lines = 0;  // So far in the file's part.
    u64 chunks = 0;
  };

  [[nodiscard]] u64 memory_limit() const { return context_.memory().budget->limit(); }

  [[nodiscard]] u64 block_bytes() const {
    namespace tuning = text::tuning;
    const QuerySettings& settings = context_.settings();
    const u64 share = memory_limit() / tuning::block_divisor / divide_up(settings.scans, 2);
    return std::clamp(std::min(share, settings.chunk_bytes / 2), tuning::least_block_bytes,
                      tuning::block_bytes);
  }

  [[nodiscard]] bool is_wanted() const {
    const std::optional<RowSlice>& slice = request_.slice;
    return !output_.abandoned() &&
           (!slice || slice->offset < 0 || ended_rows_ < slice->offset + slice->length);
  }

  Task<> start_blocks() {
    const u64 most_bytes = block_bytes();
    u64 bytes = std::min(text::tuning::first_block_bytes, most_bytes);
    for (std::size_t index = 0;; ++index, bytes = std::min(2 * bytes, most_bytes)) {
      std::unique_lock lock(mutex_);
      // A slice may want little, so it earns its lanes one by one.
      while (running_ >= text::tuning::lanes || (request_.slice && running_ > ended_)) {
        co_await changed_.wait(lock);
      }
      if (is_stopped_ || context_.failed() || !is_wanted()) co_return;
      lock.unlock();
      std::optional<Block> block = co_await source_.next(bytes);
      if (!block) co_return;
      const u64 weight = block->size * (1 + text::tuning::columns_per_text);
      std::shared_ptr<void> share = co_await quota_.take(weight);
      auto work = std::make_unique<Work>(Work{index, std::move(*block), std::move(share)});
      lock.lock();
      ++running_;
      lock.unlock();
      context_.spawn(run_block(std::move(work)));
    }
  }

  Task<> run_block(std::unique_ptr<Work> work) {
    try {
      co_await find_lines(*work);
      co_await parse_and_send(*work);
      co_await end_in_turn(*work);
    } catch (...) {
      context_.fail(std::current_exception());
    }
    const i64 rows = work->rows;
    work.reset();
    const std::lock_guard lock(mutex_);
    ++ended_;
    ended_rows_ += rows;
    --running_;
    changed_.notify_all();
  }

  // With room for one more line end.
  Task<DeviceText> allocate_text(Workspace& workspace, u64 headroom, u64 size) {
    const u64 bytes = round_up<u64>(headroom + size + 1, text::piece_bytes);
    co_await context_.reserve(workspace, reserved_size(bytes) + text::line_ends_reservation(bytes));
    co_return DeviceText{workspace.allocate(bytes), static_cast<u32>(headroom),
                         static_cast<u32>(headroom + size)};
  }

  // False if the scan is no longer wanted.
  Task<bool> upload(const Block& block, u8* target) {
    const auto urgency = [this] {
      return output_.abandoned() ? ReadQueue::Urgency::unwanted : ReadQueue::Urgency::needed;
    };
    const FileRange range{block.part->file, block.offset, block.size};
    const RangeInspector no_inspector;
    std::vector<Job> jobs;
    if (block.inflated.empty()) {
      jobs = upload_jobs(source_.files(), {&range, 1}, target, no_inspector);
      context_.counters().bytes_read += block.size;
    } else {
      jobs.emplace_back([&](Staging& staging) {
        staging.upload(target, block.size, [&](std::size_t offset, std::span<u8> piece) {
          std::memcpy(piece.data(), block.inflated.data() + offset, piece.size());
        });
      });
    }
    context_.counters().bytes_to_device += block.size;
    ReadQueue::Place place(quota_.reads(), block.size, source_.total_bytes(), urgency);
    const bool is_whole = co_await place.run(std::move(jobs));
    co_return is_whole;
  }

  Task<> prepend(Workspace& workspace, DeviceText& text, const Buffer& unfinished) {
    Stream& stream = workspace.stream();
    if (unfinished.size() > text.begin) {
      const u32 size = text.end - text.begin;
      DeviceText larger = co_await allocate_text(workspace, unfinished.size(), size);
      stream.copy(larger.bytes.data() + larger.begin, text.bytes.data() + text.begin, size,
                  CopyKind::on_device);
      text = std::move(larger);
    }
    text.begin -= static_cast<u32>(unfinished.size());
    if (unfinished.empty()) co_return;
    stream.copy(text.bytes.data() + text.begin, unfinished.data(), unfinished.size(),
                CopyKind::on_device);
  }

  Task<> find_lines(Work& work) {
    const Block& block = work.block;
    Lines& lines = work.lines;
    Workspace workspace = context_.workspace();
    const bool is_first = block.offset == block.part->begin;
    const u64 headroom = is_first ? 0 : std::min(text::tuning::headroom_bytes, block_bytes() / 4);
    lines.text = co_await allocate_text(workspace, headroom, block.size);
    co_await context_.finish(workspace);
    const bool is_whole = co_await upload(block, lines.text.bytes.data() + lines.text.begin);

    std::unique_lock lock(mutex_);
    while (split_ != work.index && !is_stopped_ && !context_.failed()) co_await changed_.wait(lock);
    context_.throw_if_failed();
    is_stopped_ = is_stopped_ || !is_whole;
    changed_.notify_all();
    if (is_stopped_) co_return;
    const Carry carry = std::exchange(carry_, {});
    lock.unlock();

    lines.part = block.part.get();
    lines.offset = block.offset - carry.unfinished.size();
    lines.lines_before = is_first ? 0 : carry.lines;
    lines.has_added_line_end = block.lacks_line_end;
    co_await prepend(workspace, lines.text, carry.unfinished);
    const text::LineFormat& format = parser_.line_format();
    if (block.lacks_line_end) {
      workspace.stream().fill(lines.text.bytes.data() + lines.text.end++, format.line_end, 1);
    }
    const text::LineEnds ends = text::find_line_ends(workspace, lines.text, format);
    const auto found = co_await context_.read<text::LineCount>(workspace, ends.count);
    pass_turn(work, found, carry.chunks);
    if (lines.count == 0) co_return;
    co_await context_.reserve(workspace, reserved_size((u64{lines.count} + 1) * sizeof(u32)));
    lines.starts = text::list_line_starts(workspace, lines.text, ends, lines.count);
    co_await context_.finish(workspace);
  }

  void pass_turn(Work& work, text::LineCount found, u64 first_chunk) {
    Lines& lines = work.lines;
    lines.count = found.lines;
    const u32 end = std::max(found.end, lines.text.begin);
    Buffer unfinished = lines.text.bytes.slice(end, lines.text.end - end);
    const u64 chunk_lines = std::max<u64>(context_.settings().chunk_bytes / parser_.row_bytes(), 1);
    work.first_chunk = first_chunk;
    work.chunks = divide_up<u64>(lines.count, chunk_lines);

    const char* cause = nullptr;
    if (work.block.is_last && !unfinished.empty()) {
      cause = lines.part->ends_file ? "a quote is never closed"
                                    : "the quotes do not show where a rank's share should end";
    } else if (unfinished.size() > std::min(text::longest_line, memory_limit() / 8)) {
      cause = "a line is too long, or has a quote that is never closed";
    }
    if (cause != nullptr) {
      work.flaw = Flaw{cause, false, lines.count, lines.offset + (end - lines.text.begin)};
    }
    const std::lock_guard lock(mutex_);
    is_stopped_ = is_stopped_ || cause != nullptr;
    carry_ = {std::move(unfinished), lines.lines_before + lines.count, first_chunk + work.chunks};
    ++split_;
    changed_.notify_all();
  }

  Task<> parse_and_send(Work& work) {
    const u64 most_held = work.block.size * text::tuning::columns_per_text;
    const auto first_line = [&](u64 chunk) {
      return static_cast<u32>(work.lines.count * chunk / work.chunks);
    };
    for (bool is_sound = true; is_sound && work.sent_chunks < work.chunks;) {
      std::vector<Spillable> chunks;
      Workspace workspace = context_.workspace(Priority::background);
      u64 next = work.sent_chunks;
      for (u64 held = 0; is_sound && next < work.chunks && held < most_held; ++next) {
        const u32 first = first_line(next);
        const u32 count = first_line(next + 1) - first;
        text::ParsedLines parsed = co_await parser_.parse(workspace, work.lines, first, count);
        held += count * parser_.row_bytes();
        is_sound = !parsed.flaw;
        if (is_sound) {
          work.rows += parsed.chunk.rows;
          chunks.emplace_back(context_, std::move(parsed.chunk), Spillable::Need::soon);
        } else {
          // Any of the chunk's lines that are no rows may lie before the flaw.
          work.rows +=
              std::max<i64>(i64{parsed.flaw->line} - first - (count - parsed.chunk.rows), 0);
          work.flaw = std::move(parsed.flaw);
        }
      }
      if (!is_sound || next == work.chunks) drop_text(work);
      work.share.reset();
      for (Spillable& chunk : chunks) {
        const u64 sequence = work.first_chunk + work.sent_chunks++;
        const bool is_taken = co_await output_.send(sequence, std::move(chunk));
        if (!is_taken) co_return;
      }
    }
  }

  static void drop_text(Work& work) {
    work.lines.text.bytes = {};
    work.lines.starts = {};
    work.share.reset();
  }

  Task<> end_in_turn(Work& work) {
    drop_text(work);
    std::unique_lock lock(mutex_);
    while (ended_ != work.index && !context_.failed()) co_await changed_.wait(lock);
    const bool counts = work.flaw && is_wanted() && !context_.failed();
    const i64 rows_before = ended_rows_;
    lock.unlock();
    if (counts) co_await fail_on_flaw(work, rows_before);
    // Later blocks may be waiting to send.
    while (work.sent_chunks < work.chunks) {
      const u64 sequence = work.first_chunk + work.sent_chunks++;
      Chunk nothing;
      co_await output_.send(sequence, std::move(nothing));
    }
  }

  Task<> fail_on_flaw(const Work& work, i64 rows_before) {
    const Flaw& flaw = *work.flaw;
    const text::FilePart& part = *work.block.part;
    const std::optional<u64> earlier_lines = co_await source_.lines_before(part);
    const std::optional<RowSlice>& slice = request_.slice;
    const bool is_read = !slice || (context_.settings().rank == 0 && slice->offset >= 0 &&
                                    rows_before + work.rows >= slice->offset &&
                                    rows_before + flaw.line - slice->offset < slice->length);
    std::string place = join_text("byte ", flaw.offset);
    if (earlier_lines) {
      const u64 line = *earlier_lines + work.lines.lines_before + flaw.line + 1;
      place = join_text("line ", line, " (", place, ")");
    }
    fail(flaw.is_error && is_read && earlier_lines ? ErrorKind::compute : ErrorKind::unsupported,
         request_.paths[part.file], ", ", place, ": ", flaw.cause);
  }

  Context& context_;
  const TextScanRequest& request_;
  ScanQuota& quota_;
  Channel& output_;
  text::BlockSource source_;
  text::Parser parser_;

  std::mutex mutex_;
  Signal changed_;
  std::size_t running_ = 0;
  std::size_t split_ = 0;  // These two count blocks.
  std::size_t ended_ = 0;
  i64 ended_rows_ = 0;
  Carry carry_;
  bool is_stopped_ = false;
};

}  // namespace

Task<> scan_text(Context& context, const TextScanRequest& request, ScanQuota& quota,
                 Channel& output) {
  TextScan scan(context, request, quota, output);
  co_await scan.run();
}

}  // namespace headrace
