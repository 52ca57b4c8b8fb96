#include "headrace/io/parquet/survivors.hpp"

#include <algorithm>
#include <span>
#include <utility>

#include "headrace/compute/primitives.hpp"
#include "headrace/io/parquet/completion.hpp"
#include "headrace/io/parquet/decode.hpp"

namespace headrace::parquet {
namespace {

// The first row of every data page, column by column, each column ending with the batch's rows.
// Leaves have none, and keep all their pages.
std::vector<u32> page_edges(const FetchedBatch& batch) {
  std::vector<u32> edges;
  for (const FetchedColumn& column : batch.columns) {
    if (column.is_leaf()) continue;
    for (const FetchedPage& page : column.pages) {
      if (page.header.is_data()) edges.push_back(page.first_row);
    }
    edges.push_back(static_cast<u32>(batch.rows));
  }
  return edges;
}

u64 bytes_of(const std::vector<FetchedPage>& pages) {
  u64 bytes = 0;
  for (const FetchedPage& page : pages) bytes += page.header.uncompressed_bytes;
  return bytes;
}

// The data pages that have survivors, and the dictionaries that those use. It takes the column's
// edges off the front of `survivors_before`.
std::vector<FetchedPage> needed_pages(const FetchedColumn& column,
                                      std::span<const u32>& survivors_before) {
  std::vector<FetchedPage> needed;
  const FetchedPage* dictionary = nullptr;
  for (const FetchedPage& page : column.pages) {
    if (!page.header.is_data()) {
      dictionary = &page;
      continue;
    }
    const bool has_survivors = survivors_before[1] > survivors_before[0];
    survivors_before = survivors_before.subspan(1);
    if (!has_survivors) continue;
    if (dictionary != nullptr && has_indexes(page.header)) {
      needed.push_back(*std::exchange(dictionary, nullptr));
    }
    needed.push_back(page);
  }
  survivors_before = survivors_before.subspan(1);
  return needed;
}

// Finds the survivors on the device.
class Sieve {
 public:
  Sieve(Workspace& workspace, const FilterChoice& choice, const FetchedBatch& batch)
      : workspace_(workspace),
        test_(choice.test),
        filters_(choice.filters),
        rows_(static_cast<std::size_t>(batch.rows)),
        word_count_(batch.rows / RowSet::word_rows + 1),
        edges_(page_edges(batch)) {}

  [[nodiscard]] u64 reservation() const {
    const auto words = static_cast<u64>(word_count_);
    return reserved_size(words * RowSet::word_rows) + reserved_size(words * sizeof(u32)) +
           reserved_size(words * sizeof(u64)) + reserved_size(edges_.size() * sizeof(u32)) +
           reserved_size((stages() + edges_.size()) * sizeof(u32)) +
           (test_ != nullptr ? test_->reservation() : 0);
  }

  // What `sift` takes from a reservation: the scratch of a sum.
  [[nodiscard]] u64 scratch_reservation() const { return selection_reservation(word_count_, 0); }

  void allocate() {
    marks_ = workspace_.allocate(static_cast<u64>(word_count_) * RowSet::word_rows);
    words_ = workspace_.allocate_array<u32>(word_count_);
    rows_before_word_ = workspace_.allocate_array<u64>(word_count_);
    counts_ = workspace_.allocate((stages() + edges_.size()) * sizeof(u32));
    if (test_ != nullptr) literals_ = test_->upload(workspace_);
    edges_on_device_ = workspace_.upload(edges_);
  }

  // Starts afresh at each call.
  void sift(const Chunk& keys) {
    Stream& stream = workspace_.stream();
    stream.fill(marks_.data() + rows_, 0, marks_.size() - rows_);
    stream.fill(counts_.data(), 0, counts_.size());
    u32* count = counts_.as<u32>();
    const auto pack_and_count = [&] {
      launch(stream, pack_marks_kernel, std::min(word_count_, PackMarksArgs::most_threads),
             {marks_.data(), word_count_, words_.as<u32>(), rows_before_word_.as<u64>(), count++});
    };
    if (test_ != nullptr) {
      test_->mark(stream, literals_, keys, marks_.data());
      pack_and_count();
    } else {
      stream.fill(marks_.data(), 1, rows_);
    }
    for (const auto& [column, filter] : filters_) {
      filter->reject(stream, keys.columns[static_cast<std::size_t>(column)], marks_.data());
      pack_and_count();
    }
    exclusive_sum(workspace_, rows_before_word_);
    launch(stream, count_rows_before_kernel, std::ssize(edges_),
           {survivors(), edges_on_device_.as<u32>(), count});
    seen_counts_ = workspace_.download(counts_);
  }

  void free_marks() { marks_ = {}; }

  [[nodiscard]] RowSet survivors() const { return {words_.as<u32>(), rows_before_word_.as<u64>()}; }

  // These two are ready once the stream has finished.
  [[nodiscard]] std::span<const u32> rows_left() const {
    return {seen_counts_.as<u32>(), stages()};
  }
  [[nodiscard]] std::span<const u32> survivors_before_edges() const {
    return {seen_counts_.as<u32>() + stages(), edges_.size()};
  }

 private:
  [[nodiscard]] std::size_t stages() const { return filters_.size() + (test_ != nullptr ? 1 : 0); }

  Workspace& workspace_;
  const RowTest* test_;
  RowTest::Literals literals_;
  std::span<const ScanFilters::Entry> filters_;
  std::size_t rows_;
  i64 word_count_;
  std::vector<u32> edges_;
  Buffer edges_on_device_;
  Buffer marks_;
  Buffer words_;
  Buffer rows_before_word_;
  Buffer counts_;       // The rows left by each stage, and then the survivors before each edge.
  Buffer seen_counts_;  // In pinned memory.
};

Pass key_pass(const FetchedBatch& batch, const FilterChoice& choice, Sieve& sieve) {
  Pass pass = whole_pass(batch);
  std::ranges::fill(pass.steps, choice.defers_decompression ? Step::none : Step::decompress);
  for (const ScanFilters::Entry& entry : choice.filters) {
    expect(entry.column >= 0 && entry.column < std::ssize(pass.steps),
           "a join filter is on a column of the scan");
    pass.steps[static_cast<std::size_t>(entry.column)] = Step::decode;
  }
  if (choice.test != nullptr) {
    for (const std::size_t column : choice.test->columns()) pass.steps[column] = Step::decode;
  }
  pass.sequel = [&sieve](const Chunk& keys) { sieve.sift(keys); };
  pass.sequel_reservation = sieve.scratch_reservation();
  return pass;
}

FilterOutcome drop_unneeded_pages(FetchedBatch& batch, const FilterChoice& choice, const Pass& keys,
                                  const Sieve& sieve) {
  const auto rows = static_cast<u64>(batch.rows);
  const std::span<const u32> rows_left = sieve.rows_left().last(choice.filters.size());
  FilterOutcome outcome{rows,
                        choice.test != nullptr ? sieve.rows_left().front() : rows,
                        {rows_left.begin(), rows_left.end()}};
  std::span<const u32> survivors_before = sieve.survivors_before_edges();
  for (std::size_t i = 0; i < batch.columns.size(); ++i) {
    FetchedColumn& column = batch.columns[i];
    const u64 bytes = bytes_of(column.pages);
    if (!column.is_leaf()) column.pages = needed_pages(column, survivors_before);
    outcome.page_bytes += bytes;
    if (keys.steps[i] != Step::decode)
      outcome.avoidable_page_bytes += bytes - bytes_of(column.pages);
  }
  return outcome;
}

}  // namespace

Task<Chunk> decode_survivors(Context& context, Workspace& workspace, const ScanInputs& inputs,
                             const ParquetScanRequest& request, FetchedBatch& batch,
                             const FilterChoice& choice, FilterOutcome& outcome) {
  Sieve sieve(workspace, choice, batch);
  co_await context.reserve(workspace, sieve.reservation());
  sieve.allocate();
  const Pass keys = key_pass(batch, choice, sieve);
  co_await decode_batch(context, workspace, inputs, batch, keys);
  sieve.free_marks();
  outcome = drop_unneeded_pages(batch, choice, keys, sieve);

  Pass survivors = whole_pass(batch);
  survivors.output_rows = sieve.rows_left().back();
  if (survivors.output_rows == 0) co_return Chunk{};
  if (survivors.output_rows < batch.rows) survivors.wanted = sieve.survivors();
  Chunk chunk = co_await decode_batch(context, workspace, inputs, batch, survivors);
  Task<Chunk> completion =
      complete_batch(context, workspace, inputs, request, batch, survivors, std::move(chunk));
  chunk = co_await completion;
  co_return chunk;
}

Task<std::vector<bool>> pages_that_pass(Context& context, Workspace& workspace,
                                        const ScanInputs& inputs, FetchedBatch& batch,
                                        const RowTest& test) {
  const FilterChoice choice{{}, {}, true, &test};
  Sieve sieve(workspace, choice, batch);
  co_await context.reserve(workspace, sieve.reservation());
  sieve.allocate();
  const Pass keys = key_pass(batch, choice, sieve);
  co_await decode_batch(context, workspace, inputs, batch, keys);
  const std::span<const u32> before = sieve.survivors_before_edges();
  std::vector<bool> passes;
  for (std::size_t i = 1; i < before.size(); ++i) passes.push_back(before[i] > before[i - 1]);
  co_return passes;
}

}  // namespace headrace::parquet
