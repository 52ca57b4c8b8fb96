#include "headrace/operators/frame_scan.hpp"

#include <algorithm>
#include <numeric>

#include "headrace/column/host_buffer.hpp"
#include "headrace/column/origin.hpp"
#include "headrace/column/string_view.hpp"
#include "headrace/operators/frame_stream.hpp"
#include "headrace/operators/steps.hpp"
#include "headrace/operators/tuning.hpp"

namespace headrace {
namespace {

constexpr int workers = 2;
constexpr std::size_t job_bytes = Staging::piece_bytes;
// Long strings are measured and copied for this many rows at a time.
constexpr i64 block_rows = job_bytes / sizeof(StringView);
// The heaps that all chunks share cannot spill, so all scans' are at most this part of a chunk.
constexpr std::size_t shared_heaps_divisor = 4;

struct RowBlock {
  RowRange rows;
  std::vector<std::size_t> heap_bytes;  // By column.

  [[nodiscard]] std::size_t bytes(std::size_t row_bytes) const {
    return std::reduce(heap_bytes.begin(), heap_bytes.end(), rows.size() * row_bytes);
  }
};

using Blocks = std::vector<RowBlock>;

// A column's heaps, copied once for all its chunks.
struct SharedHeap {
  HostHeaps source;
  Buffer copy{};
};

// Calls read(rows, target) for each piece of a buffer that has `width` bytes for each row.
template <class Read>
void upload_rows(Staging& staging, RowRange rows, u8* target, std::size_t width, Read read) {
  staging.upload(target, rows.size() * width, [&](std::size_t offset, std::span<u8> piece) {
    const auto begin = static_cast<i64>(rows.begin + (offset / width));
    read(RowRange{begin, static_cast<i64>(begin + (piece.size() / width))}, piece.data());
  });
}

template <class Read>
void add_jobs(std::vector<Job>& jobs, RowRange rows, const Buffer& target, Read read) {
  if (target.empty()) return;
  const std::size_t width = target.size() / rows.size();
  const auto step = static_cast<i64>(job_bytes / width);
  for (i64 begin = rows.begin; begin < rows.end; begin += step) {
    const RowRange part{begin, std::min(begin + step, rows.end)};
    u8* place = target.data() + ((begin - rows.begin) * width);
    jobs.emplace_back([=](Staging& staging) { upload_rows(staging, part, place, width, read); });
  }
}

void upload_with_strings(Staging& staging, const HostColumn& source, RowRange rows, u8* views,
                         std::span<u8> heap) {
  auto address = reinterpret_cast<u64>(heap.data());
  upload_rows(staging, rows, views, sizeof(StringView),
              [&](RowRange part, u8* target) { source.read_views(part, target, address); });
  HostColumn::StringCursor cursor{rows};
  staging.upload(heap.data(), heap.size(), [&](std::size_t, std::span<u8> piece) {
    source.read_long_strings(cursor, piece);
  });
}

void upload_nested(Staging& staging, const HostColumn& source, const DataType& type, RowRange rows,
                   u8* views, std::span<u8> heap) {
  const Buffer encoded = allocate_host(heap.size() + StringView::inline_bytes);
  const u64 distance = reinterpret_cast<u64>(heap.data()) - reinterpret_cast<u64>(encoded.data());
  u8* end = encoded.data();
  upload_rows(staging, rows, views, sizeof(StringView), [&](RowRange part, u8* target) {
    source.read_nested(type, part, target, end, distance);
  });
  staging.upload(heap.data(), heap.size(), [&](std::size_t offset, std::span<u8> piece) {
    std::copy_n(encoded.data() + offset, piece.size(), piece.data());
  });
}

class FrameScanner {
 public:
  FrameScanner(Context& context, const HostFrame* frame, const std::vector<DataType>& types,
               Channel& output)
      : context_(context),
        frame_(frame),
        types_(types),
        output_(output),
        row_bytes_(row_bytes_of(types)),
        shared_heaps_(types.size()) {}

  // Heaps that are small beside their views go as they are, and their strings need no measuring.
  Task<> share_heaps(RowRange rows) {
    const QuerySettings& settings = context_.settings();
    std::size_t room = settings.chunk_bytes / shared_heaps_divisor / std::max(settings.scans, 1);
    std::size_t needed = 0;
    for (std::size_t i = 0; i < types_.size(); ++i) {
      if (!holds_views(types_[i]) || is_nested(types_[i])) continue;
      std::optional<HostHeaps> heaps =
          source(i).heaps(std::min(room, rows.size() * sizeof(StringView)));
      if (!heaps) continue;
      room -= heaps->bytes;
      needed += reserved_size(heaps->bytes);
      shared_heaps_[i] = SharedHeap{std::move(*heaps)};
    }
    if (needed == 0) co_return;

    Workspace workspace = context_.workspace();
    co_await context_.reserve(workspace, needed);
    std::vector<Job> jobs;
    for (std::optional<SharedHeap>& heap : shared_heaps_) {
      if (!heap) continue;
      heap->copy = workspace.allocate(heap->source.bytes);
      context_.counters().bytes_to_device += heap->copy.size();
      add_jobs(jobs, {0, static_cast<i64>(heap->copy.size())}, heap->copy,
               [from = &heap->source](RowRange bytes, u8* target) {
                 from->read(bytes.begin, {target, static_cast<std::size_t>(bytes.size())});
               });
    }
    co_await context_.finish(workspace);
    co_await context_.run_jobs(std::move(jobs));
  }

  // Cuts the rows into chunks. Strings' sizes decide where, so they are measured first.
  Task<> plan(RowRange rows) {
    const i64 step = std::min(block_rows, rows_per_chunk(context_, row_bytes_));
    std::vector<Blocks> measured(divide_up(rows.size(), step));
    bool has_strings = false;
    for (std::size_t i = 0; i < types_.size(); ++i) has_strings = has_strings || is_measured(i);
    std::vector<Job> jobs;
    for (Blocks& blocks : measured) {
      const RowRange part{rows.begin, std::min(rows.begin + step, rows.end)};
      rows.begin = part.end;
      if (has_strings) {
        jobs.emplace_back([this, part, &blocks](Staging&) { measure(part, blocks); });
      } else {
        measure(part, blocks);
      }
    }
    co_await context_.run_jobs(std::move(jobs));

    const std::size_t most_bytes =
        std::min(context_.settings().chunk_bytes, max_chunk_rows * row_bytes_);
    std::size_t bytes = 0;
    for (Blocks& blocks : measured) {
      for (RowBlock& block : blocks) {
        bytes += block.bytes(row_bytes_);
        if (chunks_.empty() || bytes > most_bytes) {
          chunks_.emplace_back();
          bytes = block.bytes(row_bytes_);
        }
        chunks_.back().push_back(std::move(block));
      }
    }
  }

  // Returns the number for the chunk after its own.
  Task<u64> send_all(u64 first_number) {
    const std::function<Task<>()> worker = [this, first_number] {
      return send_chunks(first_number);
    };
    co_await run_workers(context_, workers, worker);
    co_return first_number + chunks_.size();
  }

 private:
  Task<> send_chunks(u64 first_number) {
    Workspace workspace = context_.workspace();
    for (u64 next = next_++; next < chunks_.size() && !output_.abandoned(); next = next_++) {
      Chunk chunk = co_await load(workspace, chunks_[next]);
      co_await output_.send(first_number + next, std::move(chunk));
    }
  }

  [[nodiscard]] const HostColumn& source(std::size_t column) const {
    return frame_->columns()[column];
  }

  [[nodiscard]] bool is_measured(std::size_t column) const {
    return holds_views(types_[column]) && !shared_heaps_[column];
  }

  void measure(RowRange rows, Blocks& blocks) const {
    RowBlock block{rows, std::vector<std::size_t>(types_.size())};
    for (std::size_t i = 0; i < types_.size(); ++i) {
      if (!is_measured(i)) continue;
      block.heap_bytes[i] = is_nested(types_[i]) ? source(i).nested_bytes(types_[i], rows)
                                                 : source(i).long_string_bytes(rows);
    }
    if (rows.size() == 1 || block.bytes(row_bytes_) <= context_.settings().chunk_bytes) {
      blocks.push_back(std::move(block));
      return;
    }
    const i64 middle = std::midpoint(rows.begin, rows.end);
    measure({rows.begin, middle}, blocks);
    measure({middle, rows.end}, blocks);
  }

  static std::size_t heap_bytes_of(const Blocks& blocks, std::size_t column) {
    std::size_t bytes = 0;
    for (const RowBlock& block : blocks) bytes += block.heap_bytes[column];
    return bytes;
  }

  Task<Chunk> load(Workspace& workspace, const Blocks& blocks) {
    const RowRange rows{blocks.front().rows.begin, blocks.back().rows.end};
    std::size_t needed = 0;
    for (std::size_t i = 0; i < types_.size(); ++i) {
      needed +=
          column_reservation(types_[i], rows.size()) + reserved_size(heap_bytes_of(blocks, i));
    }
    co_await context_.reserve(workspace, needed);

    Chunk chunk{rows.size()};
    std::vector<Job> jobs;
    for (std::size_t i = 0; i < types_.size(); ++i) {
      chunk.columns.push_back(plan_column(workspace, i, blocks, jobs));
    }
    workspace.release_reservation();
    co_await context_.finish(workspace);
    co_await context_.run_jobs(std::move(jobs));
    co_return chunk;
  }

  // Allocates a chunk's column, and adds the jobs that fill it.
  Column plan_column(Workspace& workspace, std::size_t index, const Blocks& blocks,
                     std::vector<Job>& jobs) const {
    const RowRange rows{blocks.front().rows.begin, blocks.back().rows.end};
    const HostColumn* from = &source(index);
    const DataType* type = &types_[index];
    Column column = allocate_column(workspace, *type, rows.size(), from->may_have_nulls(rows));
    Buffer heap = workspace.allocate(heap_bytes_of(blocks, index));
    context_.counters().bytes_to_device += column.device_bytes() + heap.size();

    add_jobs(jobs, rows, column.validity,
             [from](RowRange part, u8* target) { from->read_validity(part, target); });
    if (!holds_views(*type)) {
      add_jobs(jobs, rows, column.data,
               [from, type](RowRange part, u8* target) { from->read_values(*type, part, target); });
    } else if (shared_heaps_[index]) {
      const SharedHeap* shared = &*shared_heaps_[index];
      heap = shared->copy;
      add_jobs(jobs, rows, column.data, [from, shared](RowRange part, u8* target) {
        from->read_views(part, target, shared->source, reinterpret_cast<u64>(shared->copy.data()));
      });
    } else {
      u8* strings = heap.data();
      for (const RowBlock& block : blocks) {
        u8* views = column.data.data() + ((block.rows.begin - rows.begin) * sizeof(StringView));
        const std::span<u8> own(strings, block.heap_bytes[index]);
        jobs.emplace_back([from, type, part = block.rows, views, own](Staging& staging) {
          if (is_nested(*type)) {
            upload_nested(staging, *from, *type, part, views, own);
          } else {
            upload_with_strings(staging, *from, part, views, own);
          }
        });
        strings += own.size();
      }
    }
    if (!heap.empty()) column.heaps.push_back(heap);
    if (frame_->number() && rows.size() >= tuning::least_borrowed_rows) {
      note_origin(column, {*frame_->number(), static_cast<int>(index), rows.begin});
    }
    return column;
  }

  Context& context_;
  const HostFrame* frame_;
  const std::vector<DataType>& types_;
  Channel& output_;
  std::size_t row_bytes_;
  std::vector<std::optional<SharedHeap>> shared_heaps_;  // By column.
  std::vector<Blocks> chunks_;
  std::atomic<u64> next_ = 0;
};

RowRange share_of(const QuerySettings& settings, i64 rows) {
  const auto boundary = [&](int rank) {
    return static_cast<i64>(i128{rows} * rank / settings.ranks);
  };
  return {boundary(settings.rank), boundary(settings.rank + 1)};
}

}  // namespace

i64 rows_in_share(const QuerySettings& settings, i64 rows) {
  return share_of(settings, rows).size();
}

Task<> scan_frame(Context& context, const HostFrame* frame, const std::vector<DataType>& types,
                  i64 rows, Channel& output, bool is_share) {
  const RowRange share = is_share ? RowRange{0, rows} : share_of(context.settings(), rows);
  FrameScanner scanner(context, frame, types, output);
  co_await scanner.share_heaps(share);
  co_await scanner.plan(share);
  co_await scanner.send_all(0);
}

// No heaps are shared, since each frame's would stay on the device for as long as any of its rows.
Task<> scan_frames(Context& context, FrameStream& stream, const std::vector<DataType>& types,
                   Channel& output) {
  for (u64 number = 0; !output.abandoned();) {
    const FrameStream::Batch* batch = co_await stream.next(context);
    if (batch == nullptr) break;
    batch->frame.expect_types(types);
    FrameScanner scanner(context, &batch->frame, types, output);
    const RowRange rows{0, batch->rows};
    co_await scanner.plan(rows);
    number = co_await scanner.send_all(number);
  }
  stream.close();
}

}  // namespace headrace
