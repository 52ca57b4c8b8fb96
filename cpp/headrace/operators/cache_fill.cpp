#include "headrace/operators/cache_fill.hpp"

#include <algorithm>
#include <numeric>
#include <span>
#include <utility>

#include "headrace/operators/parquet_scan.hpp"

namespace headrace {
namespace {

using Claim = ColumnCache::Claim;

// Reading goes on while a piece is encoded.
constexpr std::size_t chunks_ahead = 8;

class Filler {
 public:
  explicit Filler(CachedScan& scan)
      : scan_(scan),
        context_(scan.context),
        cache_(*scan.store.cache),
        workspace_(scan.store.account ? Workspace(context_.device(), scan.store.account)
                                      : context_.workspace()) {}

  // The claims are of the same columns. False if it gave up.
  Task<bool> fill(std::span<const Claim> claims) {
    ParquetScanRequest request{scan_.request.paths, {}};
    request.remote = scan_.request.remote;
    for (const std::size_t column : claims.front().columns) {
      request.schema.push_back(scan_.request.schema[column]);
    }
    std::vector<GroupSpan> spans;
    for (const Claim& claim : claims) spans.push_back(claim.span);
    const ScanFilters no_filters;
    Channel& chunks = scan_.query.make_channel(chunks_ahead);
    std::vector<Task<>> halves;
    halves.push_back(scan_parquet(context_, request, no_filters, scan_.quota, chunks,
                                  part_of_catalog(spans, claims.front().columns)));
    halves.push_back(keep(claims, chunks));
    co_await context_.run_all(std::move(halves));
    co_return !has_given_up_;
  }

 private:
  Task<> keep(std::span<const Claim> claims, Channel& chunks) {
    for (const Claim& claim : claims) {
      bool is_kept = co_await collect(claim, chunks);
      if (is_kept) is_kept = co_await try_to_encode(claim);
      workspace_.release_reservation();
      if (is_kept) continue;
      has_given_up_ = true;
      unused_ = {};
      cache_.withdraw(scan_.claims);
      break;
    }
    chunks.abandon();
  }

  Task<bool> collect(const Claim& claim, Channel& chunks) {
    for (i64 wanted = claim.span.rows(); wanted > 0;) {
      if (scan_.output.abandoned()) co_return false;
      if (unused_.rows == 0) {
        std::optional<Message> message = co_await chunks.receive();
        expect(message.has_value(), "a scan without filters gives all its rows");
        unused_ = std::move(message->chunk);
      }
      const i64 rows = std::min(wanted, unused_.rows);
      if (!cache_.add_rows(claim, unused_.slice(0, rows))) co_return false;
      unused_ = rows < unused_.rows ? unused_.slice(rows, unused_.rows - rows) : Chunk{};
      wanted -= rows;
    }
    co_return true;
  }

  // The device may be full although the budget is not. The scan then does without the cache.
  Task<bool> try_to_encode(const Claim& claim) {
    try {
      const bool is_kept = co_await encode(claim);
      co_return is_kept;
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::out_of_memory) throw;
    }
    co_return false;
  }

  Task<bool> encode(const Claim& claim) {
    std::optional<std::vector<std::vector<Column>>> columns = cache_.take_rows(claim);
    if (!columns) co_return false;
    std::vector<std::unique_ptr<Encoder>> encoders;
    std::size_t scratch = 0;
    for (std::vector<Column>& parts : *columns) {
      scratch += encoders.emplace_back(Encoder::of(std::move(parts)))->measuring_reservation();
    }
    if (!reserve(scratch)) co_return false;
    for (const auto& encoder : encoders) encoder->measure(workspace_);
    co_await context_.finish(workspace_);

    std::vector<std::size_t> bytes;
    for (const auto& encoder : encoders) bytes.push_back(encoder->encoded_bytes());
    if (!cache_.resize(claim, bytes, scan_.store.turn)) co_return false;
    if (!reserve(std::reduce(bytes.begin(), bytes.end()))) co_return false;
    std::vector<EncodedColumn> encoded;
    for (const auto& encoder : encoders) encoded.push_back(encoder->encode(workspace_));
    co_await context_.finish(workspace_);
    encoders.clear();
    cache_.publish(claim, std::move(encoded));
    co_return true;
  }

  bool reserve(std::size_t bytes) {
    std::optional<Reservation> reservation = cache_.reserve(bytes, scan_.store.turn);
    if (reservation) workspace_.add_reservation(std::move(*reservation));
    return reservation.has_value();
  }

  CachedScan& scan_;
  Context& context_;
  ColumnCache& cache_;
  Workspace workspace_;
  Chunk unused_;  // Rows that were read with one claim's, and are the next one's.
  bool has_given_up_ = false;
};

}  // namespace

parquet::Catalog part_of_catalog(const std::vector<GroupSpan>& spans,
                                 const std::vector<std::size_t>& columns) {
  const auto keep_columns = [&]<class T>(std::vector<T>& all) {
    if (all.empty()) return;
    for (std::size_t i = 0; i < columns.size(); ++i) all[i] = all[columns[i]];
    all.resize(columns.size());
  };
  parquet::Catalog part;
  part.versions = spans.front().catalog->versions;
  part.types = spans.front().catalog->types;
  for (auto& types : part.types) keep_columns(types);
  for (const GroupSpan& span : spans) {
    for (const parquet::GroupRows& group : span.groups()) {
      keep_columns(part.groups.emplace_back(group).chunks);
    }
  }
  return part;
}

Task<> fill_claims(CachedScan& scan) {
  Filler filler(scan);
  for (auto first = scan.claims.begin(); first != scan.claims.end();) {
    const auto end = std::find_if(first, scan.claims.end(), [first](const Claim& claim) {
      return claim.columns != first->columns;
    });
    const std::span<const Claim> alike(first, end);
    const bool goes_on = co_await filler.fill(alike);
    if (!goes_on) break;
    first = end;
  }
}

}  // namespace headrace
