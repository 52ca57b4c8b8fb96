#include "headrace/operators/unique_keys.hpp"

#include <utility>

#include "headrace/operators/allowance.hpp"

namespace headrace {
namespace {

class KeyCheck {
 public:
  KeyCheck(const JoinWork& work, Workspace& workspace, const Join::Input& role)
      : work_(work),
        context_(work.context),
        workspace_(workspace),
        role_(role),
        keys_(first_columns(role.keys.size())),
        allowance_(work.context) {}

  // `rows` has only the keys.
  Task<> check(RowStore rows, int level, bool may_split) {
    const std::size_t bytes = rows.bytes(per_row);
    const std::size_t at_once = allowance_.hold_up_to(bytes);
    if (bytes <= at_once || !may_split) {
      while (!rows.empty()) co_await check_first_block(rows, at_once);
      co_return;
    }
    const int count = partition_count(context_, bytes / (at_once + 1));
    Partitions partitions(context_, keys_, count, level);
    co_await partitions.add_all(workspace_, rows);
    for (int i = 0; i < count; ++i) {
      const bool was_split = !is_unsplit(partitions[i].bytes(per_row), bytes);
      co_await check(std::move(partitions[i]), level + 1, was_split);
    }
  }

 private:
  static constexpr std::size_t per_row = JoinTable::peak_bytes_per_row(true, false);

  // Its keys must differ from each other and from all later ones.
  Task<> check_first_block(RowStore& rows, std::size_t bytes) {
    RowStore block = co_await rows.take_front(workspace_, bytes, per_row);
    Chunk keys = co_await block.take_all(workspace_);
    JoinTable table(std::move(keys),
                    {.yield = ProbeYield::once_if_matched,
                     .nulls_equal = work_.join.nulls_equal,
                     .checks_uniqueness = true,
                     .hash_mask = context_.settings().hash_mask},
                    KeyRanges{});
    co_await index_keys(context_, workspace_, table, role_);
    for (std::size_t position = 0;;) {
      const std::optional<Chunk> later = co_await rows.read(workspace_, position);
      if (!later) break;
      co_await context_.reserve(workspace_, JoinTable::probe_reservation(later->rows));
      const Matches matches = table.probe(workspace_, *later, keys_);
      const i64 repeats = co_await context_.read<i64>(workspace_, matches.total);
      if (repeats > 0) throw Error(role_.if_keys_repeat->kind, role_.if_keys_repeat->message);
    }
    workspace_.release_reservation();
  }

  const JoinWork& work_;
  Context& context_;
  Workspace& workspace_;
  const Join::Input& role_;
  std::vector<int> keys_;
  Allowance allowance_;
};

}  // namespace

Task<> check_unique_keys(const JoinWork& work, Workspace& workspace, std::size_t side,
                         JoinInput& input) {
  const Join::Input& role = work.role(side);
  co_await input.collect_all(workspace);
  RowStore keys(work.context);
  for (std::size_t position = 0;;) {
    const std::optional<Chunk> chunk = co_await input.stored().read(workspace, position);
    if (!chunk) break;
    Chunk own = co_await compact(work.context, workspace, columns_of(*chunk, role.keys));
    keys.add(std::move(own));
  }
  KeyCheck check(work, workspace, role);
  co_await check.check(std::move(keys), 0, !role.keys.empty());
}

}  // namespace headrace
