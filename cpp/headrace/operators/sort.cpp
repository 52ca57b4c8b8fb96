#include "headrace/operators/sort.hpp"

#include <utility>

#include "headrace/operators/sorter.hpp"

namespace headrace {

Task<> sort(Context& context, const std::vector<SortKey>& keys, std::optional<i64> limit,
            Channel& input, Channel& output) {
  if (limit == 0) co_return;
  Sorter sorter(context, keys, limit);
  while (!output.abandoned()) {
    std::optional<Message> message = co_await input.receive();
    if (!message) break;
    co_await sorter.add(std::move(message->chunk));
  }
  if (output.abandoned()) co_return;
  const ChunkSink send = sink_into(output);
  co_await sorter.drain(send);
}

}  // namespace headrace
