#include "headrace/device/disk_cache.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <functional>
#include <tuple>
#include <vector>

#include "headrace/device/error.hpp"
#include "headrace/device/scratch_folder.hpp"

namespace headrace {
namespace {

namespace fs = std::filesystem;

constexpr const char* extension = ".kernel";

std::size_t hash_of(std::string_view bytes) { return std::hash<std::string_view>{}(bytes); }

// An entry is this line, then the key, then the value.
std::string header_of(std::string_view key, std::string_view value) {
  return join_text("headrace kernel 1 ", key.size(), " ", value.size(), " ", hash_of(value), "\n");
}

fs::path from_environment(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

}  // namespace

fs::path DiskCache::default_directory() {
  if (fs::path chosen = from_environment("HEADRACE_CACHE_DIR"); !chosen.empty()) return chosen;
  if (const fs::path base = from_environment("XDG_CACHE_HOME"); !base.empty()) {
    return base / "headrace";
  }
  const fs::path home = from_environment("HOME");
  return home.empty() ? home : home / ".cache" / "headrace";
}

std::optional<std::string> DiskCache::find(std::string_view key) const {
  if (!is_private()) return std::nullopt;
  const std::string entry = read_whole_file(path_of(key)).value_or("");
  const std::size_t header_size = entry.find('\n') + 1;
  const std::string_view body = std::string_view(entry).substr(header_size);
  if (!body.starts_with(key)) return std::nullopt;
  const std::string_view value = body.substr(key.size());
  if (!entry.starts_with(header_of(key, value))) return std::nullopt;
  return std::string(value);
}

void DiskCache::store(std::string_view key, std::string_view value) const {
  std::error_code error;
  if (fs::create_directories(directory_, error)) {
    fs::permissions(directory_, fs::perms::owner_all, error);
  }
  if (!is_private()) return;
  try {
    const ScratchFolder draft(directory_);
    const std::string entry = join_text(header_of(key, value), key, value);
    fs::rename(draft.write("entry", entry), path_of(key), error);
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): a full disk only costs a compilation.
  }
}

void DiskCache::trim(std::uintmax_t max_bytes) const {
  if (!is_private()) return;
  std::vector<std::tuple<fs::file_time_type, std::uintmax_t, fs::path>> entries;
  std::error_code error;
  for (fs::directory_iterator file(directory_, error); !error && file != fs::end(file);
       file.increment(error)) {
    std::error_code gone;
    const std::uintmax_t bytes = file->file_size(gone);
    if (gone || file->path().extension() != extension) continue;
    entries.emplace_back(file->last_write_time(gone), bytes, file->path());
  }
  std::ranges::sort(entries, std::greater{});
  std::uintmax_t total = 0;
  for (const auto& [written, bytes, path] : entries) {
    total += bytes;
    if (total > max_bytes) fs::remove(path, error);
  }
}

// Entries are code that we run, so nobody else may be able to plant one.
bool DiskCache::is_private() const {
  struct stat status{};
  return stat(directory_.c_str(), &status) == 0 && status.st_uid == geteuid() &&
         (status.st_mode & S_IWOTH) == 0 &&
         ((status.st_mode & S_IWGRP) == 0 || status.st_gid == getegid());
}

fs::path DiskCache::path_of(std::string_view key) const {
  return directory_ / join_text(std::hex, hash_of(key), extension);
}

}  // namespace headrace
