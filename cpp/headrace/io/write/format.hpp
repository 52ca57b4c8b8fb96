// A file format, as a sink needs it. A file is a head, groups of rows, and a tail. A group's bytes
// do not depend on where they go, so any number of batches can be encoded at once.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "headrace/column/column.hpp"
#include "headrace/flow/context.hpp"
#include "headrace/io/sink_request.hpp"

namespace headrace::writing {

struct EncodedGroup {
  u64 bytes = 0;
  // What the tail says of it, given its offset in the file. May be empty.
  std::function<std::string(u64)> entry{};
};

struct EncodedBatch {
  Buffer bytes;  // Of each group in turn.
  std::vector<EncodedGroup> groups;
};

struct FileIndex {
  i64 rows = 0;
  u64 groups = 0;
  std::string entries{};
};

class FileFormat {
 public:
  virtual ~FileFormat() = default;

  [[nodiscard]] virtual std::string head() const = 0;
  // The chunk is flat, and no group is empty. The result is complete.
  virtual Task<EncodedBatch> encode(Context& context, Workspace& workspace, Chunk chunk,
                                    std::vector<i64> group_rows) const = 0;
  [[nodiscard]] virtual std::string tail(const FileIndex& index) const = 0;
};

// The request must outlive the format.
std::unique_ptr<FileFormat> parquet_format(const FileSinkRequest& request);
std::unique_ptr<FileFormat> text_format(const FileSinkRequest& request);
std::unique_ptr<FileFormat> ipc_format(const FileSinkRequest& request);

template <class T>
std::string little_endian(T number) {
  return {reinterpret_cast<const char*>(&number), sizeof(T)};
}

}  // namespace headrace::writing
