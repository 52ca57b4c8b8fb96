#include "headrace/io/write/output_file.hpp"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/mman.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <system_error>
#include <utility>

#include "headrace/device/error.hpp"
#include "headrace/flow/meter.hpp"

namespace headrace::writing {
namespace {

constexpr std::size_t least_mapped_bytes = std::size_t{256} << 10;
constexpr int populate_write = 23;  // MADV_POPULATE_WRITE, which older headers lack.

class Descriptor {
 public:
  explicit Descriptor(int number) : number_(number) {}
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;
  ~Descriptor() { close(); }

  [[nodiscard]] int number() const { return number_; }
  int release() { return std::exchange(number_, -1); }
  // A network file system may report a failed write only now.
  bool close() { return number_ < 0 || ::close(release()) == 0 || errno == EINTR; }

 private:
  int number_;
};

bool is_in_memory(int descriptor) {
  struct statfs system = {};
  return ::fstatfs(descriptor, &system) == 0 && system.f_type == TMPFS_MAGIC;
}

}  // namespace

OutputFile::OutputFile(const Context& context, const FileSinkRequest& request, u64 name)
    : context_(context),
      request_(request),
      path_(request.is_folder ? request.path + "/" + std::to_string(name) : request.path) {}

void OutputFile::fail_with(int code) const {
  // Another process made the folder, perhaps on another machine or as another user.
  if (request_.is_folder && (code == ENOENT || code == EACCES)) {
    fail(ErrorKind::unsupported, "a rank cannot reach the folder of ", request_.target);
  }
  fail(code == EACCES || code == EPERM ? ErrorKind::permission_denied : ErrorKind::io,
       "cannot write ", request_.target, ": ", std::generic_category().message(code));
}

int OutputFile::open() const {
  Descriptor file(::open(path_.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666));
  if (file.number() < 0) fail_with(errno);
  // The path may name a descriptor, whose number is free for others once the query is cancelled.
  context_.throw_if_failed();
  return file.release();
}

void OutputFile::clear() {
  const Descriptor file(open());
  if (::ftruncate(file.number(), 0) != 0) fail_with(errno);
}

// The pages are made before they are touched, since a fault on a full file system kills the
// process. Whatever fails here is left to a plain write, which tells why.
bool OutputFile::write_through_mapping(int descriptor, u64 offset, std::span<const u8> bytes) {
  if (offset + bytes.size() > size_) {
    // Unlike truncating, this can never shorten the file.
    const u64 size = planned_size_;
    if (::fallocate(descriptor, 0, static_cast<off_t>(size - 1), 1) != 0) return false;
    size_ = size;
  }
  const u64 skipped = offset % static_cast<u64>(::sysconf(_SC_PAGESIZE));
  const std::size_t length = skipped + bytes.size();
  void* mapping = ::mmap(nullptr, length, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor,
                         static_cast<off_t>(offset - skipped));
  if (mapping == MAP_FAILED) return false;
  const bool has_pages = ::madvise(mapping, length, populate_write) == 0;
  if (has_pages) std::memcpy(static_cast<u8*>(mapping) + skipped, bytes.data(), bytes.size());
  ::munmap(mapping, length);
  return has_pages;
}

// Calls of `write` on a file in memory take turns, so a thread that would wait maps its part.
void OutputFile::write(u64 offset, std::span<const u8> bytes) {
  const Span span("write");
  Descriptor file(open());
  const std::unique_lock turn(calling_write_, std::try_to_lock);
  if (!turn && bytes.size() >= least_mapped_bytes && is_in_memory(file.number()) &&
      write_through_mapping(file.number(), offset, bytes)) {
    return;
  }
  while (!bytes.empty()) {
    const ssize_t count =
        ::pwrite(file.number(), bytes.data(), bytes.size(), static_cast<off_t>(offset));
    if (count < 0 && errno == EINTR) continue;
    if (count <= 0) fail_with(count == 0 ? EIO : errno);
    offset += static_cast<u64>(count);
    bytes = bytes.subspan(static_cast<std::size_t>(count));
  }
  if (!file.close()) fail_with(errno);
}

}  // namespace headrace::writing
