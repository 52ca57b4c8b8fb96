#include "headrace/operators/sort_order.hpp"

#include "headrace/compute/radix_order.hpp"
#include "headrace/compute/sort.hpp"
#include "headrace/operators/tuning.hpp"

namespace headrace {

Task<Buffer> find_order(Context& context, Workspace& workspace, const Chunk& chunk,
                        const std::vector<SortKey>& keys) {
  const i64 few_rows =
      context.device().is_host() ? tuning::unsurveyed_host_rows : tuning::unsurveyed_rows;
  co_await context.reserve(workspace, sort_reservation(chunk.rows));
  if (chunk.rows <= few_rows) co_return sorted_rows(workspace, chunk, keys);

  RadixOrder order(workspace, chunk, keys);
  for (int round = 0; round < tuning::most_sort_rounds; ++round) {
    order.survey(workspace);
    co_await context.finish(workspace);
    order.sort(workspace);
    co_await context.reserve(workspace, order.reservation());
    order.find_ties(workspace);
    workspace.release_reservation();
    co_await context.finish(workspace);
    co_await context.reserve(workspace, order.reservation());
    order.keep_ties(workspace);
    co_await context.reserve(workspace, order.reservation());
    if (order.unsettled_rows() <= few_rows) break;
  }
  if (order.unsettled_rows() > 0) order.finish_by_merging(workspace);
  co_return order.order();
}

}  // namespace headrace
