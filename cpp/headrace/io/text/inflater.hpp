// Decompresses gzip, zlib and Zstd streams on the host, with the system's libraries. One long
// stream has no independent parts, so the device's codecs would work on it with a single block.
#pragma once

#include <memory>
#include <span>
#include <string_view>

namespace headrace::text {

class Inflater {
 public:
  // Null unless a file that starts with these bytes is compressed.
  static std::unique_ptr<Inflater> for_magic(std::string_view magic);
  virtual ~Inflater() = default;

  // Moves both past what it has used. False if the stream is damaged.
  virtual bool inflate(std::string_view& input, std::span<char>& output) = 0;
  // Whether the stream may end here.
  [[nodiscard]] bool is_complete() const { return is_complete_; }

 protected:
  bool is_complete_ = false;
};

}  // namespace headrace::text
