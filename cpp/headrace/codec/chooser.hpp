// Chooses how to compress a device buffer, by compressing samples of it with each format that could
// meet the goal. Queueing and reading are separate steps, so no thread has to wait in between.
#pragma once

#include <cstddef>
#include <vector>

#include "headrace/codec/container/receipt.hpp"
#include "headrace/codec/options.hpp"
#include "headrace/device/device.hpp"

namespace headrace::codec {

struct Choice {
  Method method;
  f64 ratio = 1;  // On the samples.
};

class Chooser {
 public:
  Chooser(const Goal& goal, u64 input_bytes, const ManagerOptions& options = {});

  // The formats that it tries.
  [[nodiscard]] const std::vector<Format>& candidates() const { return candidates_; }
  [[nodiscard]] std::size_t scratch_bytes() const;

  // Allocates no device memory and never waits. `scratch` is aligned to 256 bytes.
  void queue(Stream& stream, const void* input, void* scratch);
  [[nodiscard]] bool ready() const;
  // Throws unless the queued work has run.
  [[nodiscard]] Choice read() const;

 private:
  Goal goal_;
  u64 input_bytes_;
  ManagerOptions options_;
  std::vector<Format> candidates_;
  std::vector<container::Receipt> compressed_bytes_;
};

}  // namespace headrace::codec
