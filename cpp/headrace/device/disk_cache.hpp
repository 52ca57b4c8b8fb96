// Compiled kernels on disk, shared between processes.
// An entry appears by an atomic rename, and holds its whole key and a checksum, so a damaged or
// colliding entry is a miss. A folder that cannot be used, or that others can write to, is skipped.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

namespace headrace {

class DiskCache {
 public:
  explicit DiskCache(std::filesystem::path directory) : directory_(std::move(directory)) {}

  // $HEADRACE_CACHE_DIR, or else `headrace` in $XDG_CACHE_HOME or ~/.cache. May be empty.
  static std::filesystem::path default_directory();

  [[nodiscard]] std::optional<std::string> find(std::string_view key) const;
  void store(std::string_view key, std::string_view value) const;
  // Removes the oldest entries until the rest fit.
  void trim(std::uintmax_t max_bytes) const;

 private:
  [[nodiscard]] bool is_private() const;
  [[nodiscard]] std::filesystem::path path_of(std::string_view key) const;

  std::filesystem::path directory_;
};

}  // namespace headrace
