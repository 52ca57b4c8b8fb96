// The actor that applies joins' filters to the rows on their way from one operator to the next.
// It takes no rows until the filters that it expects have arrived, which holds their source back.
//
// It expects only filters that come from an input that does not need these rows, so it cannot wait
// in a circle.
#pragma once

#include <memory>
#include <mutex>
#include <vector>

#include "headrace/compute/join_filter.hpp"
#include "headrace/flow/channel.hpp"

namespace headrace {

// It must outlive its query's actors. Filters may arrive at any time, from any thread.
class Sifter {
 public:
  struct Entry {
    int column;
    std::shared_ptr<const JoinFilter> filter;
    // Its join makes the same test next, so it is no reason for a pass over the rows.
    bool is_tested_next;
  };

  Sifter(Context& context, bool ordered);

  // Each call of the first, before it runs, needs one of the second.
  void expect_filter();
  void stop_expecting_filter();
  void add(Entry entry);
  // Frees the filters and waits for no more, once the rows have ended or are not wanted.
  void close();

  Task<> run(Channel& input);
  Channel& output() { return output_; }

 private:
  Task<> wait_for_filters();
  Task<> sift_chunks(Channel& input);
  Task<Chunk> sift(Workspace& workspace, Chunk chunk, const std::vector<Entry>& entries);
  std::vector<Entry> choose(const Chunk& chunk);
  void learn(i64 rows, i64 kept);

  Context& context_;
  Channel output_;

  std::mutex mutex_;
  Signal changed_;
  int expected_ = 0;
  bool has_ended_ = false;
  std::vector<Entry> entries_;
  // Filters that reject little rest for some chunks, since sorted keys may fare better further on.
  i64 rest_ = 0;
  i64 rest_left_ = 0;
};

}  // namespace headrace
