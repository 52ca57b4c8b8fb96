#include "headrace/operators/file_sink.hpp"

namespace headrace {

std::vector<DataType> file_list_types(const FileSinkRequest& request, std::vector<DataType> input) {
  expect(request.key_count >= 0 && request.key_count < std::ssize(input),
         "a sink's keys are input columns");
  input.erase(input.begin(), input.end() - request.key_count - 1);
  input.back() = {TypeId::uint64};
  return input;
}

Task<> sink_to_files(Context& /*context*/, const FileSinkRequest& /*request*/, Channel& /*input*/,
                     Channel& /*output*/) {
  fail(ErrorKind::unsupported, "Polars writes files");
}

}  // namespace headrace
