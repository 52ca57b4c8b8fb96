#include "headrace/io/cache/column_cache.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

#include "headrace/flow/spill/tuning.hpp"
#include "headrace/io/cache/keys.hpp"
#include "headrace/io/cache/pieces.hpp"
#include "headrace/io/cache/tuning.hpp"
#include "headrace/memory/pool.hpp"

namespace headrace {
namespace {

using State = CacheBlock::State;
constexpr u64 any_turn = ~u64{0};

bool is_claimed(const ColumnCache::BlockPtr& block) { return block->state == State::claimed; }

std::size_t surplus(std::size_t bytes, std::size_t room) { return bytes - std::min(bytes, room); }

}  // namespace

std::shared_ptr<ColumnCache> ColumnCache::make(Device& device, std::shared_ptr<Budget> budget,
                                               std::optional<std::size_t> capacity) {
  auto cache = std::make_shared<ColumnCache>(device, std::move(budget), capacity);
  offer_idle_memory(cache, *cache->budget_, device);
  return cache;
}

ColumnCache::ColumnCache(Device& device, std::shared_ptr<Budget> budget,
                         std::optional<std::size_t> capacity)
    : device_(device),
      budget_(std::move(budget)),
      limit_(std::min(budget_->limit(), device.properties().total_bytes)),
      capacity_(capacity.value_or(limit_ / 100 * cache_tuning::automatic_percent)),
      changed_(Runtime::of(device)) {}

ColumnCache::~ColumnCache() {
  if (bytes() < cache_tuning::least_released_bytes) return;
  index_ = {};
  blocks_.clear();
  try {
    default_pool(device_)->release();
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the device's next user reports it.
  }
}

ColumnCache::Scan::Scan(const parquet::Catalog& catalog, const Schema& schema, u64 turn,
                        FileTime settled)
    : catalog(catalog), schema(schema), turn(turn), settled(settled) {
  for (const Field& field : schema) keys.push_back(key_of(field));
}

std::size_t ColumnCache::bytes() const {
  const std::lock_guard lock(mutex_);
  std::size_t bytes = 0;
  for (const BlockPtr& block : blocks_) bytes += is_claimed(block) ? 0 : block->bytes;
  return bytes;
}

// Marks the scan's blocks as used, and says whether they hold all its rows.
bool ColumnCache::touch(const Scan& scan, Litter& litter) {
  for (const FileVersion& version : scan.catalog.versions) {
    for (const BlockPtr& block : index_.update(version)) discard(block, litter);
  }
  bool is_complete = true;
  for (const std::string& key : scan.keys) {
    for (std::size_t group = 0; group < scan.catalog.groups.size();) {
      const BlockIndex::Place place = index_.locate(key, scan.from(group));
      if (place.block) place.block->last_use = std::max(place.block->last_use, scan.turn);
      is_complete = is_complete && place.block;
      group = place.end;
    }
  }
  return is_complete;
}

std::size_t ColumnCache::room_for(u64 turn) const {
  std::size_t held = 0;
  std::size_t kept = 0;
  for (const BlockPtr& block : blocks_) {
    if (!is_claimed(block)) held += block->bytes;
    if (is_claimed(block) || block->last_use >= turn) kept += block->bytes;
  }
  const Budget::Demand demand = budget_->demand();
  if (demand.largest_request > 0) return 0;
  const std::size_t idle =
      surplus(spill::tuning::high_water(limit_), surplus(demand.reserved, held));
  return surplus(std::min(capacity_, idle), kept + underestimate_);
}

// The parts of a piece that lack the same columns.
std::vector<ColumnCache::Claim> ColumnCache::missing_in(const Scan& scan, GroupSpan piece) const {
  std::vector<Claim> claims;
  while (piece.first < piece.end) {
    Claim next{piece, {}};
    for (std::size_t column = 0; column < scan.keys.size(); ++column) {
      const BlockIndex::Place place = index_.locate(scan.keys[column], next.span);
      if (!place.block) next.columns.push_back(column);
      next.span.end = place.end;
    }
    piece.first = next.span.end;
    if (!claims.empty() && claims.back().span.end == next.span.first &&
        claims.back().columns == next.columns) {
      claims.back().span.end = next.span.end;
    } else if (!next.columns.empty()) {
      claims.push_back(std::move(next));
    }
  }
  return claims;
}

std::vector<ColumnCache::Claim> ColumnCache::claim(const Scan& scan) {
  Litter litter;
  const std::lock_guard lock(mutex_);
  std::vector<Claim> claims;
  if (touch(scan, litter)) return claims;
  std::size_t room = room_for(scan.turn);
  for (const GroupSpan& piece : cut_into_pieces(scan.catalog, scan.schema, limit_, scan.settled)) {
    for (Claim& claim : missing_in(scan, piece)) {
      for (const std::size_t column : claim.columns) {
        const std::size_t bytes = estimate_encoded_bytes(claim.span, scan.schema, column);
        if (bytes > room) return claims;
        room -= bytes;
        claim.blocks.push_back(std::make_shared<CacheBlock>(
            CacheBlock{.key = scan.keys[column], .bytes = bytes, .last_use = scan.turn}));
      }
      for (const BlockPtr& block : claim.blocks) {
        index_.add(block, claim.span);
        blocks_.push_back(block);
      }
      claims.push_back(std::move(claim));
    }
  }
  return claims;
}

bool ColumnCache::add_rows(const Claim& claim, const Chunk& chunk) {
  const std::lock_guard lock(mutex_);
  if (!std::ranges::all_of(claim.blocks, is_claimed)) return false;
  for (std::size_t i = 0; i < claim.blocks.size(); ++i) {
    claim.blocks[i]->parts.push_back(chunk.columns[i]);
  }
  return true;
}

std::optional<std::vector<std::vector<Column>>> ColumnCache::take_rows(const Claim& claim) {
  const std::lock_guard lock(mutex_);
  if (!std::ranges::all_of(claim.blocks, is_claimed)) return std::nullopt;
  std::vector<std::vector<Column>> columns;
  for (const BlockPtr& block : claim.blocks) columns.push_back(std::exchange(block->parts, {}));
  return columns;
}

bool ColumnCache::resize(const Claim& claim, const std::vector<std::size_t>& bytes, u64 turn) {
  Litter litter;
  const std::lock_guard lock(mutex_);
  std::size_t total = std::reduce(bytes.begin(), bytes.end());
  std::size_t kept = total;
  for (const BlockPtr& block : blocks_) {
    if (is_claimed(block) && !block->is_measured) continue;
    total += block->bytes;
    if (is_claimed(block) || block->last_use >= turn) kept += block->bytes;
  }
  if (kept > capacity_) {
    // Otherwise each run would read these rows twice: to find that they do not fit, and to use
    // them.
    std::size_t estimate = 0;
    for (const BlockPtr& block : claim.blocks) estimate += block->bytes;
    underestimate_ =
        std::max(underestimate_, surplus(std::reduce(bytes.begin(), bytes.end()), estimate));
    return false;
  }
  discard_oldest(surplus(total, capacity_), turn, litter);
  for (std::size_t i = 0; i < bytes.size(); ++i) {
    claim.blocks[i]->bytes = bytes[i];
    claim.blocks[i]->is_measured = true;
  }
  return true;
}

void ColumnCache::publish(const Claim& claim, std::vector<EncodedColumn> columns) {
  const std::lock_guard lock(mutex_);
  for (std::size_t i = 0; i < columns.size(); ++i) {
    if (!is_claimed(claim.blocks[i])) continue;
    claim.blocks[i]->rows = std::move(columns[i]);
    claim.blocks[i]->state = State::ready;
  }
  changed_.notify_all();
}

void ColumnCache::withdraw(const std::vector<Claim>& claims) {
  Litter litter;
  const std::lock_guard lock(mutex_);
  for (const Claim& claim : claims) {
    for (const BlockPtr& block : claim.blocks) {
      if (is_claimed(block)) discard(block, litter);
    }
  }
}

std::optional<Reservation> ColumnCache::reserve(std::size_t bytes, u64 turn) {
  for (;;) {
    const std::size_t lack =
        surplus(budget_->reserved() + bytes, spill::tuning::high_water(limit_));
    if (lack == 0) return budget_->try_request(bytes);
    Litter litter;
    const std::lock_guard lock(mutex_);
    if (discard_oldest(lack, turn, litter) == 0) return std::nullopt;
  }
}

ColumnCache::Run ColumnCache::locate(const Scan& scan, std::size_t first) const {
  Run run{scan.from(first)};
  std::size_t missing_end = first;
  for (std::size_t column = 0; column < scan.keys.size() && run.span.first < run.span.end;) {
    BlockIndex::Place place = index_.locate(scan.keys[column++], run.span);
    if (place.block) {
      run.span.end = place.end;
      run.places.push_back(std::move(place));
    } else {
      missing_end = place.end;
      run = {scan.from(missing_end)};
      column = 0;
    }
  }
  if (missing_end > first) return {{&scan.catalog, first, missing_end}};
  return run;
}

Task<ColumnCache::Run> ColumnCache::find(const Context& context, const Scan& scan,
                                         std::size_t first) {
  std::unique_lock lock(mutex_);
  for (;;) {
    context.throw_if_failed();
    Run run = locate(scan, first);
    if (std::ranges::none_of(run.places, is_claimed, &BlockIndex::Place::block)) {
      lock.unlock();
      co_return run;
    }
    co_await changed_.wait(lock);
  }
}

std::optional<Chunk> ColumnCache::slice(const Run& run, i64 offset, i64 rows) const {
  const std::lock_guard lock(mutex_);
  Chunk chunk{rows};
  for (const BlockIndex::Place& place : run.places) {
    if (place.block->state != State::ready) return std::nullopt;
    chunk.columns.push_back(place.block->rows.slice(place.offset + offset, rows));
  }
  return chunk;
}

void ColumnCache::wake() {
  const std::lock_guard lock(mutex_);
  changed_.notify_all();
}

void ColumnCache::discard(const BlockPtr& block, Litter& litter) {
  if (block->state == State::gone) return;
  if (is_claimed(block)) changed_.notify_all();
  index_.remove(*block);
  litter.push_back(std::exchange(*block, {.key = {}, .state = State::gone}));
  std::erase(blocks_, block);
}

// Of one turn's blocks the last go first, so that a scan keeps its first rows.
std::size_t ColumnCache::discard_oldest(std::size_t bytes, u64 before_turn, Litter& litter) {
  std::vector<BlockPtr> oldest(blocks_.rbegin(), blocks_.rend());
  std::ranges::stable_sort(oldest, {}, &CacheBlock::last_use);
  std::size_t freed = 0;
  for (const BlockPtr& block : oldest) {
    if (freed >= bytes || block->last_use >= before_turn) break;
    if (is_claimed(block)) continue;
    freed += block->bytes;
    discard(block, litter);
  }
  return freed;
}

bool ColumnCache::discard_claims(Litter& litter) {
  const std::size_t before = blocks_.size();
  for (const BlockPtr& block : std::vector(blocks_)) {
    if (is_claimed(block)) discard(block, litter);
  }
  return blocks_.size() < before;
}

void ColumnCache::drop(const BlockPtr& block) {
  Litter litter;
  const std::lock_guard lock(mutex_);
  discard(block, litter);
}

// Claims go before the blocks that they would displace, unless those are of an earlier turn.
bool ColumnCache::evict(std::size_t bytes) {
  Litter litter;
  const std::lock_guard lock(mutex_);
  u64 first_claimed_turn = any_turn;
  for (const BlockPtr& block : blocks_) {
    if (is_claimed(block)) first_claimed_turn = std::min(first_claimed_turn, block->last_use);
  }
  return discard_oldest(bytes, first_claimed_turn, litter) > 0 || discard_claims(litter);
}

bool ColumnCache::yield(std::size_t bytes) {
  Litter litter;
  const std::lock_guard lock(mutex_);
  const bool had_claims = discard_claims(litter);
  return discard_oldest(bytes, any_turn, litter) > 0 || had_claims;
}

}  // namespace headrace
