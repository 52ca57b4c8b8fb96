// One input of a join: the chunks that it has collected, followed by those still to come.
#pragma once

#include <deque>
#include <mutex>
#include <optional>
#include <vector>

#include "headrace/compute/join.hpp"
#include "headrace/compute/join_filter.hpp"
#include "headrace/flow/channel.hpp"

namespace headrace {

// A scan below an input, and the column of it from which one of the input's keys comes.
struct FilterTarget {
  int key;  // Among the join's keys.
  ScanFilters* scan;
  int column;
};

struct JoinSource {
  Channel* channel;  // Null if there is nothing more to come.
  std::vector<DataType> types;
  std::vector<FilterTarget> filter_targets{};
};

class JoinInput {
 public:
  JoinInput(const Join::Input& role, JoinSource source) : role_(role), source_(std::move(source)) {}

  [[nodiscard]] const Join::Input& role() const { return role_; }
  [[nodiscard]] const JoinSource& source() const { return source_; }
  [[nodiscard]] bool has_ended() const { return source_.channel == nullptr; }
  [[nodiscard]] i64 collected_rows() const { return rows_; }
  [[nodiscard]] std::size_t collected_bytes() const { return bytes_; }

  void add(Chunk chunk);
  // Collects one more chunk, or finds that the input has ended.
  Task<> collect_one(Context& context, Workspace& workspace);
  Task<> collect_all(Context& context, Workspace& workspace);

  // All collected rows as one chunk, in which just these columns are filled in. With `consumes`,
  // each column of the collected chunks is freed as soon as it has been copied.
  Task<Chunk> merge(Context& context, Workspace& workspace, std::vector<int> columns,
                    bool consumes);

  // Several coroutines may call this at once.
  Task<std::optional<Chunk>> next();

 private:
  const Join::Input& role_;
  JoinSource source_;
  std::mutex mutex_;
  std::deque<Chunk> collected_;
  i64 rows_ = 0;
  std::size_t bytes_ = 0;
};

}  // namespace headrace
