// Files that a scan reads. However many there are, only a few are open at a time.
#pragma once

#include <array>
#include <chrono>
#include <cstddef>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "headrace/device/portable.hpp"

namespace headrace {

class RemoteFiles;

using FileTime = std::chrono::system_clock::time_point;

// Tells whether a path still holds the bytes that it held before.
struct FileVersion {
  u64 device = 0;
  u64 inode = 0;
  u64 size = 0;
  i64 modified_seconds = 0;
  i64 modified_nanoseconds = 0;
  // Of the inode. Any write moves this time, and no call can set it back.
  i64 changed_seconds = 0;
  i64 changed_nanoseconds = 0;

  bool operator==(const FileVersion&) const = default;
  // Whether the file has been left alone since that time.
  [[nodiscard]] bool is_before(FileTime time) const;
};

// All zeros if the path names no regular file.
FileVersion version_of(const std::string& path);

// An open regular file, or the one of `remote` that has this name, which any number of threads may
// read.
class InputFile {
 public:
  explicit InputFile(std::string path, const std::shared_ptr<RemoteFiles>& remote = nullptr);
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
  std::shared_ptr<RemoteFiles> remote_;
  std::size_t remote_number_ = 0;
  FileVersion version_;
};

// Opens files by number and keeps the latest ones open. Thread-safe.
class FileSet {
 public:
  static constexpr std::size_t most_open = 64;

  explicit FileSet(std::vector<std::string> paths, std::shared_ptr<RemoteFiles> remote = nullptr);

  [[nodiscard]] std::size_t size() const { return paths_.size(); }
  [[nodiscard]] const std::string& path(std::size_t file) const { return paths_[file]; }

  [[nodiscard]] bool may_be_remote() const { return remote_ != nullptr; }
  // Says that a range will be read soon. Only remote files take note.
  void announce(std::size_t file, u64 offset, u64 size) const;

  // Throws if the file has changed since it was first opened.
  std::shared_ptr<const InputFile> open(std::size_t file);
  // All zeros for a file that has not been opened.
  std::vector<FileVersion> versions();
  // Counts the files as opened, with the versions that another set found.
  void expect_versions(const std::vector<FileVersion>& versions);

 private:
  struct Slot {
    std::size_t file = 0;
    std::shared_ptr<const InputFile> input;
  };

  std::vector<std::string> paths_;
  std::shared_ptr<RemoteFiles> remote_;
  std::mutex mutex_;
  std::vector<std::optional<FileVersion>> versions_;
  std::array<Slot, most_open> slots_;
};

}  // namespace headrace
