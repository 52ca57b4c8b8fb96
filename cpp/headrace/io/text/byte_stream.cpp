#include "headrace/io/text/byte_stream.hpp"

#include <algorithm>
#include <utility>

#include "headrace/device/error.hpp"
#include "headrace/io/text/tuning.hpp"

namespace headrace::text {
namespace {

constexpr std::size_t magic_bytes = 4;
constexpr std::size_t read_bytes = std::size_t{64} << 10;

}  // namespace

ByteStream::ByteStream(std::shared_ptr<const InputFile> file) : file_(std::move(file)) {
  read_file(compressed_, magic_bytes);
  inflater_ = Inflater::for_magic(compressed_);
  if (inflater_) {
    unused_input_ = compressed_;
  } else {
    text_ = compressed_;
  }
}

void ByteStream::read_file(std::string& target, std::size_t most) {
  const std::size_t size = std::min(most, file_->size() - file_position_);
  target.resize(target.size() + size);
  file_->read(file_position_,
              std::span(reinterpret_cast<u8*>(target.data()), target.size()).last(size));
  file_position_ += size;
}

void ByteStream::inflate(std::size_t size) {
  text_.resize(text_.size() + size);
  std::span<char> room = std::span(text_).last(size);
  while (!room.empty()) {
    if (unused_input_.empty()) {
      compressed_.clear();
      read_file(compressed_, read_bytes);
      unused_input_ = compressed_;
    }
    const bool has_input = !unused_input_.empty();
    const std::size_t room_before = room.size();
    const bool is_sound = inflater_->inflate(unused_input_, room);
    const bool has_ended = !has_input && room.size() == room_before;
    if (!is_sound || (has_ended && !inflater_->is_complete())) {
      fail(ErrorKind::unsupported, file_->path(), ", byte ", file_position_ - unused_input_.size(),
           ": the compressed data is ", is_sound ? "cut short" : "damaged");
    }
    if (has_ended) break;
  }
  text_.resize(text_.size() - room.size());
}

std::string_view ByteStream::peek(std::size_t size) {
  if (text_.size() - skipped_ < size) {
    text_.erase(0, std::exchange(skipped_, 0));
    const std::size_t wanted = std::max(size - text_.size(), read_bytes);
    if (inflater_) {
      inflate(wanted);
    } else {
      read_file(text_, wanted);
    }
  }
  return std::string_view(text_).substr(skipped_);
}

void ByteStream::skip(std::size_t size) {
  skipped_ += size;
  position_ += size;
}

void ByteStream::seek(u64 position) {
  text_.clear();
  skipped_ = 0;
  position_ = file_position_ = position;
}

std::optional<ByteStream::Line> ByteStream::peek_line(const CsvOptions& csv, std::size_t ahead,
                                                      bool is_quoted) {
  const std::string& prefix = csv.comment_prefix;
  std::string_view text = peek(ahead + prefix.size() + 1).substr(ahead);
  if (text.empty()) return {};
  const bool is_comment = !is_quoted && !prefix.empty() && text.starts_with(prefix);
  const int quote = is_comment ? -1 : csv.quote.value_or(-1);
  for (std::size_t at = 0;; ++at) {
    if (at == text.size()) {
      if (at > longest_line) fail_on_long_line(file_->path(), position_ + ahead);
      text = peek(ahead + std::min<std::size_t>(2 * at, longest_line + 1)).substr(ahead);
      if (at == text.size()) return Line{text, at, is_comment};
    }
    const auto byte = static_cast<u8>(text[at]);
    if (byte == quote) is_quoted = !is_quoted;
    if (byte == csv.line_end && !is_quoted) return Line{text.substr(0, at), at + 1, is_comment};
  }
}

bool ByteStream::skip_line(const CsvOptions& csv, bool is_quoted) {
  const std::optional<Line> line = peek_line(csv, 0, is_quoted);
  if (line) skip(line->size);
  return line.has_value();
}

void fail_on_long_line(const std::string& path, u64 position) {
  fail(ErrorKind::unsupported, path, ", byte ", position,
       ": a line is too long, or has a quote that is never closed");
}

}  // namespace headrace::text
