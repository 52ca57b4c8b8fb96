#include "headrace/io/remote_files.hpp"

#include <algorithm>

namespace headrace {
namespace {

// What a page header's or an index's read is widened to.
constexpr u64 least_read_bytes = u64{256} << 10;
constexpr u64 most_request_bytes = u64{4} << 20;
constexpr u64 most_kept_bytes = u64{256} << 20;

}  // namespace

RemoteFiles::RemoteFiles(const std::vector<std::string>& names) : versions_(names.size()) {
  for (std::size_t file = 0; file < names.size(); ++file) numbers_.emplace(names[file], file);
}

std::optional<std::size_t> RemoteFiles::find(const std::string& name) const {
  const auto found = numbers_.find(name);
  return found == numbers_.end() ? std::nullopt : std::optional(found->second);
}

FileVersion RemoteFiles::version(std::size_t file) {
  std::unique_lock lock(mutex_);
  if (!versions_[file]) versions_[file] = ask(file, 0, 0);
  await(lock, *versions_[file]);
  return versions_[file]->version;
}

void RemoteFiles::read(std::size_t file, u64 offset, std::span<u8> target) {
  const u64 size = version(file).size;
  if (offset > size || target.size() > size - offset) {
    fail(ErrorKind::corrupt_data, "it refers to bytes past its end");
  }
  const u64 end = offset + target.size();
  std::unique_lock lock(mutex_);
  const Answers extents = cover(file, offset, end, least_read_bytes);
  for (const auto& extent : extents) await(lock, *extent);
  lock.unlock();
  for (const auto& extent : extents) {
    const u64 from = std::max(offset, extent->request.offset);
    std::copy_n(&extent->bytes[from - extent->request.offset], std::min(end, extent->end()) - from,
                &target[from - offset]);
  }
}

void RemoteFiles::prefetch(std::size_t file, u64 offset, u64 size) {
  const std::lock_guard lock(mutex_);
  const u64 file_size = versions_[file] ? versions_[file]->version.size : 0;
  if (offset < file_size) cover(file, offset, offset + std::min(size, file_size - offset), 1);
}

std::optional<std::vector<RemoteFiles::Request>> RemoteFiles::take_requests() {
  const std::lock_guard lock(mutex_);
  if (is_stopped_) return std::nullopt;
  return std::exchange(untaken_, {});
}

void RemoteFiles::give_version(u64 ticket, const FileVersion& version, std::vector<u8> tail) {
  expect(tail.size() <= version.size, "an object's tail is part of it");
  const std::lock_guard lock(mutex_);
  const std::shared_ptr<Answer> answer = settle(ticket);
  answer->version = version;
  if (tail.empty()) return;
  const Request range{ticket, answer->request.file, version.size - tail.size(), tail.size()};
  keep(std::make_shared<Answer>(Answer{range, true, {}, {}, std::move(tail)}));
}

void RemoteFiles::give_bytes(u64 ticket, std::vector<u8> bytes) {
  const std::lock_guard lock(mutex_);
  const std::shared_ptr<Answer> answer = settle(ticket);
  if (bytes.size() != answer->request.size) {
    answer->error.emplace(ErrorKind::io, "a server sent more or fewer bytes than were asked for");
  }
  answer->bytes = std::move(bytes);
}

void RemoteFiles::give_error(u64 ticket, ErrorKind kind, const std::string& message) {
  const std::lock_guard lock(mutex_);
  settle(ticket)->error.emplace(kind, message);
}

void RemoteFiles::stop() {
  const std::lock_guard lock(mutex_);
  is_stopped_ = true;
  answered_.notify_all();
  doorbell_.ring();
}

std::shared_ptr<RemoteFiles::Answer> RemoteFiles::ask(std::size_t file, u64 offset, u64 size) {
  auto answer = std::make_shared<Answer>(Answer{{next_ticket_++, file, offset, size}});
  unanswered_.emplace(answer->request.ticket, answer);
  if (untaken_.empty()) doorbell_.ring();
  untaken_.push_back(answer->request);
  return answer;
}

// The extents that hold a range, of which those that are missing are asked for.
RemoteFiles::Answers RemoteFiles::cover(std::size_t file, u64 offset, u64 end, u64 least_bytes) {
  Answers found;
  for (; offset < end; offset = found.back()->end()) {
    const auto next = extents_.upper_bound({file, offset});
    if (next != extents_.begin()) {
      const std::shared_ptr<Answer>& earlier = std::prev(next)->second;
      if (earlier->request.file == file && earlier->end() > offset) {
        found.push_back(earlier);
        continue;
      }
    }
    const bool is_followed = next != extents_.end() && next->first.first == file;
    const u64 room = (is_followed ? next->first.second : versions_[file]->version.size) - offset;
    const u64 size = std::clamp(end - offset, least_bytes, most_request_bytes);
    found.push_back(ask(file, offset, std::min(size, room)));
    keep(found.back());
  }
  return found;
}

void RemoteFiles::keep(const std::shared_ptr<Answer>& extent) {
  oldest_first_.emplace_back(extent->request.file, extent->request.offset);
  extents_.emplace(oldest_first_.back(), extent);
  kept_bytes_ += extent->request.size;
  for (; kept_bytes_ > most_kept_bytes; oldest_first_.pop_front()) {
    kept_bytes_ -= extents_.extract(oldest_first_.front()).mapped()->request.size;
  }
}

void RemoteFiles::await(std::unique_lock<std::mutex>& lock, const Answer& answer) {
  answered_.wait(lock, [&] { return answer.has_come || is_stopped_; });
  if (is_stopped_) fail(ErrorKind::cancelled, "the query was cancelled");
  if (answer.error) fail(answer.error->kind(), answer.error->what());
}

// Its waiters wake when the lock is released.
std::shared_ptr<RemoteFiles::Answer> RemoteFiles::settle(u64 ticket) {
  const auto entry = unanswered_.extract(ticket);
  expect(!entry.empty(), "a request is answered once");
  entry.mapped()->has_come = true;
  answered_.notify_all();
  return entry.mapped();
}

}  // namespace headrace
