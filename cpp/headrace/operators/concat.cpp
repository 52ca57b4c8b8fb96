#include "headrace/operators/concat.hpp"

namespace headrace {

Task<> concat(std::vector<StartInput> inputs, Channel& output) {
  u64 sequence = 0;
  for (const StartInput& start : inputs) {
    Channel& input = start();
    for (;;) {
      std::optional<Message> message = co_await input.receive();
      if (!message) break;
      const bool wanted = co_await output.send(sequence++, std::move(message->chunk));
      if (!wanted) co_return;
    }
  }
}

}  // namespace headrace
