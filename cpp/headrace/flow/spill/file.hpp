// The spill file. It has no name, so nobody else can open it, and the system frees it however the
// process ends.
#pragma once

#include <cstddef>
#include <span>
#include <string>

#include "headrace/device/portable.hpp"
#include "headrace/flow/spill/extents.hpp"

namespace headrace::spill {

// Thread-safe. Its errors name the folder and the option that chose it.
class SpillFile {
 public:
  // Makes the folder if there is none.
  explicit SpillFile(std::string directory);
  SpillFile(const SpillFile&) = delete;
  SpillFile& operator=(const SpillFile&) = delete;
  ~SpillFile();

  void write(std::size_t offset, std::span<const u8> bytes) const;
  void read(std::size_t offset, std::span<u8> bytes) const;
  // Gives the space back, where the file system can.
  void discard(Extent extent) const;

  [[noreturn]] void fail_as_damaged() const;

 private:
  [[noreturn]] void fail_to(const char* action, int error) const;

  std::string directory_;
  int descriptor_;
};

// Any change within one aligned 8 bytes changes it, and any other almost surely does.
u64 checksum(std::span<const u8> bytes);

}  // namespace headrace::spill
