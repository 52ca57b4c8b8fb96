// Gives encoded groups their places in files, in order, and makes the jobs that write them there.
#pragma once

#include <memory>
#include <vector>

#include "headrace/io/write/format.hpp"
#include "headrace/io/write/output_file.hpp"

namespace headrace::writing {

struct GroupPlace {
  u64 file;  // Its name. A file's groups follow one another.
  i64 rows;
};

class FileSeries {
 public:
  FileSeries(const Context& context, const FileSinkRequest& request, const FileFormat& format)
      : context_(context), request_(request), format_(format) {}

  // The batch must outlive the jobs, which may run in any order.
  std::vector<Job> place(const EncodedBatch& batch, const std::vector<GroupPlace>& groups);
  // Ends the last file.
  std::vector<Job> end();

 private:
  void append(std::vector<Job>& jobs, std::string bytes);
  void append(std::vector<Job>& jobs, const u8* device_bytes, u64 count);

  const Context& context_;
  const FileSinkRequest& request_;
  const FileFormat& format_;
  std::shared_ptr<OutputFile> file_;
  u64 name_ = 0;
  u64 size_ = 0;
  FileIndex index_;
};

}  // namespace headrace::writing
