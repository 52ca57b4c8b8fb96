#include "headrace/flow/spill/file.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <system_error>
#include <utility>

#include "headrace/device/error.hpp"

namespace headrace::spill {
namespace {

int open_nameless(const std::string& directory) {
  std::error_code reported_by_open;
  std::filesystem::create_directories(directory, reported_by_open);
  const int descriptor =
      open(directory.c_str(), O_TMPFILE | O_EXCL | O_RDWR | O_CLOEXEC, S_IRUSR | S_IWUSR);
  if (descriptor >= 0 || (errno != EOPNOTSUPP && errno != EISDIR)) return descriptor;
  std::string path = directory + "/headrace-spill-XXXXXX";
  const int named = mkostemp(path.data(), O_CLOEXEC);
  if (named >= 0) unlink(path.c_str());
  return named;
}

u64 absorb(u64 state, u64 word) { return std::rotl((state ^ word) * 0x9e3779b97f4a7c15U, 29); }

}  // namespace

SpillFile::SpillFile(std::string directory)
    : directory_(std::move(directory)), descriptor_(open_nameless(directory_)) {
  if (descriptor_ < 0) fail_to("create", errno);
}

SpillFile::~SpillFile() { close(descriptor_); }

void SpillFile::write(std::size_t offset, std::span<const u8> bytes) const {
  while (!bytes.empty()) {
    const ssize_t count =
        pwrite(descriptor_, bytes.data(), bytes.size(), static_cast<off_t>(offset));
    if (count < 0 && errno == EINTR) continue;
    if (count <= 0) fail_to("write", count < 0 ? errno : ENOSPC);
    offset += count;
    bytes = bytes.subspan(count);
  }
}

void SpillFile::read(std::size_t offset, std::span<u8> bytes) const {
  while (!bytes.empty()) {
    const ssize_t count =
        pread(descriptor_, bytes.data(), bytes.size(), static_cast<off_t>(offset));
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) fail_to("read", errno);
    if (count == 0) fail_as_damaged();
    offset += count;
    bytes = bytes.subspan(count);
  }
}

void SpillFile::discard(Extent extent) const {
  fallocate(descriptor_, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE,
            static_cast<off_t>(extent.offset), static_cast<off_t>(extent.bytes));
}

void SpillFile::fail_as_damaged() const {
  fail(ErrorKind::io, "the spill file in ", directory_,
       " is damaged: it does not hold what was written; set spill_directory to another disk");
}

void SpillFile::fail_to(const char* action, int error) const {
  fail(error == EACCES || error == EPERM ? ErrorKind::permission_denied : ErrorKind::io,
       "could not ", action, " a spill file in ", directory_, ": ",
       std::generic_category().message(error),
       "; set spill_directory to a writable folder with room, or raise host_memory_limit");
}

// Independent lanes keep the multiplier busy.
u64 checksum(std::span<const u8> bytes) {
  std::array<u64, 4> lanes{1, 2, 3, 4};
  std::array<u64, 4> words{};
  const auto absorb_words = [&] {
    for (std::size_t i = 0; i < lanes.size(); ++i) lanes[i] = absorb(lanes[i], words[i]);
  };
  u64 sum = bytes.size();
  for (; bytes.size() >= sizeof(words); bytes = bytes.subspan(sizeof(words))) {
    std::memcpy(words.data(), bytes.data(), sizeof(words));
    absorb_words();
  }
  words = {};
  std::ranges::copy(bytes, reinterpret_cast<u8*>(words.data()));
  absorb_words();
  for (const u64 lane : lanes) sum = absorb(sum, lane);
  return sum;
}

}  // namespace headrace::spill
