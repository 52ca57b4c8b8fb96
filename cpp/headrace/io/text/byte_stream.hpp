// A file's text in host memory, a little at a time, and decompressed if need be.
#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "headrace/io/input_file.hpp"
#include "headrace/io/text/inflater.hpp"
#include "headrace/io/text/request.hpp"

namespace headrace::text {

// It blocks, so it belongs on a worker thread.
class ByteStream {
 public:
  explicit ByteStream(std::shared_ptr<const InputFile> file);

  [[nodiscard]] const InputFile& file() const { return *file_; }
  [[nodiscard]] bool is_compressed() const { return inflater_ != nullptr; }
  [[nodiscard]] u64 position() const { return position_; }

  // At least `size` bytes, unless the text ends first. They last until the next `peek`.
  std::string_view peek(std::size_t size);
  // Of bytes that were peeked at.
  void skip(std::size_t size);
  // Only if it is not compressed.
  void seek(u64 position);

  struct Line {
    std::string_view text;  // Without its end.
    std::size_t size;       // With it.
    bool is_comment;
  };
  // The line that starts `ahead` bytes on, if the text goes on there.
  std::optional<Line> peek_line(const CsvOptions& csv, std::size_t ahead = 0,
                                bool is_quoted = false);
  // False at the end of the text.
  bool skip_line(const CsvOptions& csv, bool is_quoted = false);

 private:
  void read_file(std::string& target, std::size_t most);
  void inflate(std::size_t size);

  std::shared_ptr<const InputFile> file_;
  std::unique_ptr<Inflater> inflater_;
  u64 file_position_ = 0;
  std::string compressed_;
  std::string_view unused_input_;
  std::string text_;
  std::size_t skipped_ = 0;  // Of `text_`.
  u64 position_ = 0;
};

// The same line ends, with no regard for quotes or comments.
inline CsvOptions bare_lines(int line_end) { return {.quote = {}, .line_end = line_end}; }

[[noreturn]] void fail_on_long_line(const std::string& path, u64 position);

}  // namespace headrace::text
