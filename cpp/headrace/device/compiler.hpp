// Run-time compilers: NVRTC for a GPU, and the system's C++ compiler for the host device.
// Both keep IEEE arithmetic exact: no fast math, and no contraction into fused multiply-adds.
#pragma once

#include <memory>
#include <string>

namespace headrace {

class Compiler {
 public:
  virtual ~Compiler() = default;
  // Its name, version, options and target: all but the source that decides what comes out.
  [[nodiscard]] virtual const std::string& identity() const = 0;
  // Turns self-contained source into an image that Device::load takes.
  [[nodiscard]] virtual std::string compile(const std::string& source) const = 0;
};

// It makes cubins, because a newer NVRTC's PTX fails on an older driver.
std::unique_ptr<Compiler> make_gpu_compiler(int architecture);
// $CXX, or else g++, clang++ or c++.
std::unique_ptr<Compiler> make_host_compiler();

// A folder to look for NVRTC in, ahead of the loader's path and the CUDA toolkit.
void add_nvrtc_directory(const std::string& directory);

}  // namespace headrace
