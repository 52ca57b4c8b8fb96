#include "headrace/io/write/file_series.hpp"

#include <algorithm>
#include <iterator>
#include <utility>

namespace headrace::writing {

void FileSeries::append(std::vector<Job>& jobs, std::string bytes) {
  const u64 offset = std::exchange(size_, size_ + bytes.size());
  file_->plan_size(size_);
  jobs.emplace_back([file = file_, offset, bytes = std::move(bytes)](Staging&) {
    file->write(offset, {reinterpret_cast<const u8*>(bytes.data()), bytes.size()});
  });
}

// Jobs end at round offsets, so that few of them share a page of the file.
void FileSeries::append(std::vector<Job>& jobs, const u8* device_bytes, u64 count) {
  file_->plan_size(size_ + count);
  while (count > 0) {
    const u64 size = std::min(count, Staging::piece_bytes - (size_ % Staging::piece_bytes));
    jobs.emplace_back([file = file_, start = size_, device_bytes, size](Staging& staging) {
      staging.download(device_bytes, size, [&](std::size_t offset, std::span<const u8> piece) {
        file->write(start + offset, piece);
      });
    });
    size_ += size;
    device_bytes += size;
    count -= size;
  }
}

std::vector<Job> FileSeries::place(const EncodedBatch& batch,
                                   const std::vector<GroupPlace>& groups) {
  std::vector<Job> jobs;
  const u8* next = batch.bytes.data();
  for (std::size_t i = 0; i < groups.size();) {
    if (!file_ || groups[i].file != name_) {
      std::ranges::move(end(), std::back_inserter(jobs));
      name_ = groups[i].file;
      file_ = std::make_shared<OutputFile>(context_, request_, name_);
      append(jobs, format_.head());
    }
    u64 bytes = 0;
    for (; i < groups.size() && groups[i].file == name_; ++i) {
      const EncodedGroup& group = batch.groups[i];
      if (group.entry) index_.entries += group.entry(size_ + bytes);
      index_.rows += groups[i].rows;
      index_.groups += 1;
      bytes += group.bytes;
    }
    append(jobs, next, bytes);
    next += bytes;
  }
  return jobs;
}

std::vector<Job> FileSeries::end() {
  std::vector<Job> jobs;
  if (!file_) return jobs;
  std::string tail = format_.tail(std::exchange(index_, {}));
  if (!tail.empty()) append(jobs, std::move(tail));
  file_.reset();
  size_ = 0;
  return jobs;
}

}  // namespace headrace::writing
