// Files that a scan reads. However many there are, only a few are open at a time.
#pragma once

#include <array>
#include <cstddef>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "headrace/device/portable.hpp"

namespace headrace {

// Tells whether a path still holds the bytes that it held before.
struct FileVersion {
  u64 inode = 0;
  u64 size = 0;
  i64 modified_seconds = 0;
  i64 modified_nanoseconds = 0;

  bool operator==(const FileVersion&) const = default;
};

// An open regular file, which any number of threads may read.
class InputFile {
 public:
  explicit InputFile(std::string path);
  InputFile(const InputFile&) = delete;
  InputFile& operator=(const InputFile&) = delete;
  ~InputFile();

  [[nodiscard]] const std::string& path() const { return path_; }
  [[nodiscard]] u64 size() const { return version_.size; }
  [[nodiscard]] const FileVersion& version() const { return version_; }

  // Fills all of `target`, or throws.
  void read(u64 offset, std::span<u8> target) const;

 private:
  std::string path_;
  int descriptor_ = -1;
  FileVersion version_;
};

// Opens files by number and keeps the latest ones open. Thread-safe.
class FileSet {
 public:
  explicit FileSet(std::vector<std::string> paths);

  [[nodiscard]] std::size_t size() const { return paths_.size(); }
  [[nodiscard]] const std::string& path(std::size_t file) const { return paths_[file]; }

  // Throws if the file has changed since it was first opened.
  std::shared_ptr<const InputFile> open(std::size_t file);

 private:
  struct Slot {
    std::size_t file = 0;
    std::shared_ptr<const InputFile> input;
  };

  std::vector<std::string> paths_;
  std::mutex mutex_;
  std::vector<std::optional<FileVersion>> versions_;
  std::array<Slot, 64> slots_;
};

}  // namespace headrace
