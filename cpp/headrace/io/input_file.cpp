#include "headrace/io/input_file.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>
#include <utility>

#include "headrace/device/error.hpp"
#include "headrace/flow/meter.hpp"
#include "headrace/io/remote_files.hpp"

namespace headrace {
namespace {

[[noreturn]] void fail_on(const std::string& path, int code) {
  ErrorKind kind = ErrorKind::io;
  if (code == ENOENT) kind = ErrorKind::file_not_found;
  if (code == EACCES || code == EPERM) kind = ErrorKind::permission_denied;
  fail(kind, "cannot read ", path, ": ", std::generic_category().message(code));
}

// A change of owner, mode or name is none of contents.
bool may_have_same_contents(FileVersion before, const FileVersion& now) {
  before.changed_seconds = now.changed_seconds;
  before.changed_nanoseconds = now.changed_nanoseconds;
  return before == now;
}

}  // namespace

bool FileVersion::is_before(FileTime time) const {
  const auto is_earlier = [=](i64 seconds, i64 nanoseconds) {
    return (i128{seconds} * std::nano::den) + nanoseconds <=
           std::chrono::nanoseconds(time.time_since_epoch()).count();
  };
  return is_earlier(modified_seconds, modified_nanoseconds) &&
         is_earlier(changed_seconds, changed_nanoseconds);
}

// A network file system is made to ask its server, as it does when a file is opened.
FileVersion version_of(const std::string& path) {
  struct statx status = {};
  if (::statx(AT_FDCWD, path.c_str(), AT_STATX_FORCE_SYNC, STATX_BASIC_STATS, &status) != 0 ||
      !S_ISREG(status.stx_mode)) {
    return {};
  }
  return {makedev(status.stx_dev_major, status.stx_dev_minor),
          status.stx_ino,
          status.stx_size,
          status.stx_mtime.tv_sec,
          status.stx_mtime.tv_nsec,
          status.stx_ctime.tv_sec,
          status.stx_ctime.tv_nsec};
}

InputFile::InputFile(std::string path, const std::shared_ptr<RemoteFiles>& remote)
    : path_(std::move(path)) {
  if (const auto number = remote ? remote->find(path_) : std::nullopt) {
    remote_ = remote;
    remote_number_ = *number;
    version_ = remote->version(*number);
    return;
  }
  // Without O_NONBLOCK, opening a named pipe would wait for its writer.
  descriptor_ = ::open(path_.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (descriptor_ < 0) fail_on(path_, errno);
  struct stat status = {};
  if (::fstat(descriptor_, &status) != 0 || !S_ISREG(status.st_mode)) {
    ::close(descriptor_);
    fail(ErrorKind::unsupported, path_, " is not a regular file");
  }
  version_ = {status.st_dev,         status.st_ino,          static_cast<u64>(status.st_size),
              status.st_mtim.tv_sec, status.st_mtim.tv_nsec, status.st_ctim.tv_sec,
              status.st_ctim.tv_nsec};
}

InputFile::~InputFile() {
  if (!remote_) ::close(descriptor_);
}

void InputFile::read(u64 offset, std::span<u8> target) const {
  const Span span("read");
  if (remote_) {
    remote_->read(remote_number_, offset, target);
    return;
  }
  while (!target.empty()) {
    const ssize_t count =
        ::pread(descriptor_, target.data(), target.size(), static_cast<off_t>(offset));
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) fail_on(path_, errno);
    if (count == 0) fail(ErrorKind::io, path_, " was shortened while it was being read");
    offset += static_cast<u64>(count);
    target = target.subspan(static_cast<std::size_t>(count));
  }
}

FileSet::FileSet(std::vector<std::string> paths, std::shared_ptr<RemoteFiles> remote)
    : paths_(std::move(paths)), remote_(std::move(remote)), versions_(paths_.size()) {}

void FileSet::announce(std::size_t file, u64 offset, u64 size) const {
  if (const auto number = remote_ ? remote_->find(paths_[file]) : std::nullopt) {
    remote_->prefetch(*number, offset, size);
  }
}

std::shared_ptr<const InputFile> FileSet::open(std::size_t file) {
  Slot& slot = slots_[file % slots_.size()];
  {
    const std::lock_guard lock(mutex_);
    if (slot.input && slot.file == file) return slot.input;
  }
  auto input = std::make_shared<const InputFile>(paths_[file], remote_);
  Slot evicted{file, input};  // Closed after the lock is released.
  const std::lock_guard lock(mutex_);
  if (!versions_[file]) versions_[file] = input->version();
  if (!may_have_same_contents(*versions_[file], input->version())) {
    fail(ErrorKind::io, paths_[file], " changed while it was being read");
  }
  std::swap(slot, evicted);
  return input;
}

std::vector<FileVersion> FileSet::versions() {
  const std::lock_guard lock(mutex_);
  std::vector<FileVersion> versions;
  for (const auto& version : versions_) versions.push_back(version.value_or(FileVersion{}));
  return versions;
}

void FileSet::expect_versions(const std::vector<FileVersion>& versions) {
  const std::lock_guard lock(mutex_);
  for (std::size_t file = 0; file < versions.size(); ++file) {
    if (versions[file] != FileVersion{}) versions_[file] = versions[file];
  }
}

}  // namespace headrace
