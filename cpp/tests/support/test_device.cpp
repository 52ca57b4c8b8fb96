#include "tests/support/test_device.hpp"

#include <cstdlib>
#include <string_view>

namespace headrace::test {

Device& device() {
  const char* choice = std::getenv("HEADRACE_TEST_DEVICE");
  return choice != nullptr && std::string_view(choice) == "gpu" ? cuda_device(0) : host_device();
}

Workspace workspace(std::size_t limit) {
  auto account = std::make_shared<MemoryAccount>();
  account->resource = std::make_shared<CudaMemoryResource>();
  account->budget = std::make_shared<Budget>(limit);
  return {device(), account};
}

}  // namespace headrace::test
