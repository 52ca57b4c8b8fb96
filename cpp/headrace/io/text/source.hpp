// Cuts this rank's share of a text scan's files into blocks, with no regard for lines.
//
// A share begins and ends with a line. Where that is in the middle of a file, both neighbours make
// the same guess at it from the quotes nearby, and the earlier one proves it by ending there.
#pragma once

#include <deque>
#include <exception>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "headrace/flow/context.hpp"
#include "headrace/io/text/heading.hpp"

namespace headrace::text {

// This rank's part of one file.
struct FilePart {
  u32 file = 0;
  Heading heading{};
  FieldMap fields{};
  u64 first_row = 0;  // These three count bytes of text.
  u64 begin = 0;
  u64 end = 0;  // Unknown if the file is compressed.
  bool ends_file = true;
};

struct Block {
  std::shared_ptr<const FilePart> part;
  u64 offset = 0;
  u64 size = 0;
  std::string inflated{};  // The text, if the file is compressed.
  bool is_last = false;    // Of its part.
  bool lacks_line_end = false;
};

class BlockSource {
 public:
  BlockSource(Context& context, const TextScanRequest& request);

  [[nodiscard]] FileSet& files() { return files_; }
  // An estimate, once there has been a block.
  [[nodiscard]] u64 total_bytes() const { return total_bytes_; }

  // Never an empty one.
  Task<std::optional<Block>> next(u64 most_bytes);

  // How many lines the file has before a part, or nothing if the part does not begin with one.
  // It may read all of them, so it is for errors.
  Task<std::optional<u64>> lines_before(const FilePart& part);

 private:
  struct Share {
    u32 file;
    u64 begin;  // Of the file's stored bytes.
    u64 end;
  };
  struct OpenFile {
    std::shared_ptr<FilePart> part;
    std::unique_ptr<ByteStream> stream;  // Kept only if it is compressed.
    u64 position = 0;
    bool lacks_line_end = false;
    std::exception_ptr error;  // Counts once the scan gets there.
  };

  void find_shares();
  Task<> open_files();
  void open(const Share& share, OpenFile& file);
  void inflate_block(OpenFile& file, Block& block) const;

  Context& context_;
  const TextScanRequest& request_;
  CsvOptions lines_;
  FileSet files_;
  bool has_started_ = false;
  u64 total_bytes_ = 0;
  std::vector<std::string> expected_names_;
  std::deque<Share> shares_;
  std::deque<OpenFile> open_;
};

// From the first file's first lines.
double estimate_rows(const TextScanRequest& request);

}  // namespace headrace::text
