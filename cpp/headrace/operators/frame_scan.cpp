#include "headrace/operators/frame_scan.hpp"

#include <algorithm>
#include <numeric>

#include "headrace/column/string_view.hpp"
#include "headrace/compute/gather.hpp"
#include "headrace/compute/primitives.hpp"
#include "headrace/operators/steps.hpp"

namespace headrace {
namespace {

constexpr int workers = 2;
// One job copies a column of a block, which fills at most one staging piece.
constexpr i64 block_rows = Staging::piece_bytes / sizeof(StringView);

struct Block {
  RowRange rows;
  std::vector<std::size_t> heap_bytes;  // By column.

  [[nodiscard]] std::size_t bytes(std::size_t row_bytes) const {
    return std::reduce(heap_bytes.begin(), heap_bytes.end(), rows.size() * row_bytes);
  }
};

using Blocks = std::vector<Block>;

class FrameScanner {
 public:
  FrameScanner(Context& context, const HostFrame* frame, const std::vector<DataType>& types,
               const ScanFilters& filters, Channel& output)
      : context_(context),
        frame_(frame),
        types_(types),
        filters_(filters),
        output_(output),
        row_bytes_(row_bytes_of(types)) {}

  // Cuts the rows into chunks. Strings' sizes decide where, so they are measured first.
  Task<> plan(RowRange rows) {
    const i64 step = std::min(block_rows, rows_per_chunk(context_, row_bytes_));
    std::vector<Blocks> measured(divide_up(rows.size(), step));
    const bool has_strings = std::ranges::any_of(types_, holds_views);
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
      for (Block& block : blocks) {
        bytes += block.bytes(row_bytes_);
        if (chunks_.empty() || bytes > most_bytes) {
          chunks_.emplace_back();
          bytes = block.bytes(row_bytes_);
        }
        chunks_.back().push_back(std::move(block));
      }
    }
  }

  Task<> send_chunks() {
    Workspace workspace = context_.workspace();
    for (u64 next = next_++; next < chunks_.size() && !output_.abandoned(); next = next_++) {
      Chunk chunk = co_await load(workspace, chunks_[next]);
      co_await apply_filters(workspace, chunk);
      co_await output_.send(next, std::move(chunk));
    }
  }

 private:
  void measure(RowRange rows, Blocks& blocks) const {
    Block block{rows, std::vector<std::size_t>(types_.size())};
    for (std::size_t i = 0; i < types_.size(); ++i) {
      if (holds_views(types_[i])) block.heap_bytes[i] = frame_->long_string_bytes(i, rows);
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
    for (const Block& block : blocks) bytes += block.heap_bytes[column];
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
      Column column =
          allocate_column(workspace, types_[i], rows.size(), frame_->may_have_nulls(i, rows));
      const Buffer heap = workspace.allocate(heap_bytes_of(blocks, i));
      u8* heap_cursor = heap.data();
      for (const Block& block : blocks) {
        const Column part = column.slice(block.rows.begin - rows.begin, block.rows.size());
        jobs.emplace_back([this, i, &block, part, heap_cursor](Staging& staging) {
          upload(staging, i, block, part, heap_cursor);
        });
        heap_cursor += block.heap_bytes[i];
      }
      if (!heap.empty()) column.heaps.push_back(heap);
      chunk.columns.push_back(std::move(column));
    }
    workspace.release_reservation();
    co_await context_.finish(workspace);
    co_await context_.run_jobs(std::move(jobs));
    context_.counters().bytes_to_device += chunk.device_bytes();
    co_return chunk;
  }

  Task<> apply_filters(Workspace& workspace, Chunk& chunk) {
    const std::vector<ScanFilters::Entry> filters = filters_.arrived();
    if (filters.empty()) co_return;
    const std::size_t needed =
        reserved_size(chunk.rows) + selection_reservation(chunk.rows, chunk.rows);
    co_await context_.reserve(workspace, needed);
    const Buffer keep = workspace.allocate_array<u8>(chunk.rows);
    workspace.stream().fill(keep.data(), 1, keep.size());
    for (const auto& [column, filter] : filters) {
      filter->reject(workspace.stream(), chunk.columns.at(column), keep.data());
    }
    const Selection survivors = select_marked(workspace, keep, chunk.rows);
    workspace.release_reservation();
    const u64 count = co_await context_.read<u64>(workspace, survivors.count);
    const u64 dropped = static_cast<u64>(chunk.rows) - count;
    if (dropped == 0) co_return;
    context_.counters().rows_dropped_by_join_filters += dropped;
    // The columns have no selections to compose, so this queues no work.
    chunk = select_rows(workspace, chunk, survivors.indexes.slice(0, count * sizeof(u32)));
  }

  void upload(Staging& staging, std::size_t column, const Block& block, const Column& target,
              u8* heap) const {
    staging.upload(target.validity.data(), target.validity.size(),
                   [&](std::size_t, std::span<u8> piece) {
                     frame_->read_validity(column, block.rows, piece.data());
                   });
    staging.upload(target.data.data(), target.data.size(), [&](std::size_t, std::span<u8> piece) {
      if (holds_views(target.type)) {
        frame_->read_views(column, block.rows, piece.data(), reinterpret_cast<u64>(heap));
      } else {
        frame_->read_values(column, target.type, block.rows, piece.data());
      }
    });
    HostFrame::StringCursor cursor{block.rows};
    staging.upload(heap, block.heap_bytes[column], [&](std::size_t, std::span<u8> piece) {
      frame_->read_long_strings(column, cursor, piece);
    });
  }

  Context& context_;
  const HostFrame* frame_;
  const std::vector<DataType>& types_;
  const ScanFilters& filters_;
  Channel& output_;
  std::size_t row_bytes_;
  std::vector<Blocks> chunks_;
  std::atomic<u64> next_ = 0;
};

}  // namespace

Task<> scan_frame(Context& context, const HostFrame* frame, const std::vector<DataType>& types,
                  i64 rows, const ScanFilters& filters, Channel& output) {
  const QuerySettings& settings = context.settings();
  const auto boundary = [&](int rank) {
    return static_cast<i64>(i128{rows} * rank / settings.ranks);
  };
  const RowRange share{boundary(settings.rank), boundary(settings.rank + 1)};
  FrameScanner scanner(context, frame, types, filters, output);
  co_await scanner.plan(share);
  const std::function<Task<>()> worker = [&scanner] { return scanner.send_chunks(); };
  co_await run_workers(context, workers, worker);
}

}  // namespace headrace
