// A file that many threads write at once, each at an offset of its own. It is open only during a
// write, so a sink may have any number.
#pragma once

#include <atomic>
#include <mutex>
#include <span>
#include <string>

#include "headrace/flow/context.hpp"
#include "headrace/io/sink_request.hpp"

namespace headrace::writing {

class OutputFile {
 public:
  OutputFile(const Context& context, const FileSinkRequest& request, u64 name);

  void clear();
  // Says that the file will be at least this long.
  void plan_size(u64 bytes) { planned_size_ = bytes; }
  void write(u64 offset, std::span<const u8> bytes);

 private:
  [[nodiscard]] int open() const;
  bool write_through_mapping(int descriptor, u64 offset, std::span<const u8> bytes);
  [[noreturn]] void fail_with(int code) const;

  const Context& context_;
  const FileSinkRequest& request_;
  std::string path_;
  std::atomic<u64> planned_size_ = 0;
  std::atomic<u64> size_ = 0;  // What it is known to have been made.
  std::mutex calling_write_;
};

}  // namespace headrace::writing
