#include "headrace/io/input_file.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>
#include <utility>

#include "headrace/device/error.hpp"
#include "headrace/flow/meter.hpp"

namespace headrace {
namespace {

[[noreturn]] void fail_on(const std::string& path, int code) {
  ErrorKind kind = ErrorKind::io;
  if (code == ENOENT) kind = ErrorKind::file_not_found;
  if (code == EACCES || code == EPERM) kind = ErrorKind::permission_denied;
  fail(kind, "cannot read ", path, ": ", std::generic_category().message(code));
}

}  // namespace

InputFile::InputFile(std::string path) : path_(std::move(path)) {
  // Without O_NONBLOCK, opening a named pipe would wait for its writer.
  descriptor_ = ::open(path_.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (descriptor_ < 0) fail_on(path_, errno);
  struct stat status = {};
  if (::fstat(descriptor_, &status) != 0 || !S_ISREG(status.st_mode)) {
    ::close(descriptor_);
    fail(ErrorKind::unsupported, path_, " is not a regular file");
  }
  version_ = {status.st_ino, static_cast<u64>(status.st_size), status.st_mtim.tv_sec,
              status.st_mtim.tv_nsec};
}

InputFile::~InputFile() { ::close(descriptor_); }

void InputFile::read(u64 offset, std::span<u8> target) const {
  const Span span("read");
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

FileSet::FileSet(std::vector<std::string> paths)
    : paths_(std::move(paths)), versions_(paths_.size()) {}

std::shared_ptr<const InputFile> FileSet::open(std::size_t file) {
  Slot& slot = slots_[file % slots_.size()];
  {
    const std::lock_guard lock(mutex_);
    if (slot.input && slot.file == file) return slot.input;
  }
  auto input = std::make_shared<const InputFile>(paths_[file]);
  Slot evicted{file, input};  // Closed after the lock is released.
  const std::lock_guard lock(mutex_);
  if (!versions_[file]) versions_[file] = input->version();
  if (versions_[file] != input->version()) {
    fail(ErrorKind::io, paths_[file], " changed while it was being read");
  }
  std::swap(slot, evicted);
  return input;
}

}  // namespace headrace
