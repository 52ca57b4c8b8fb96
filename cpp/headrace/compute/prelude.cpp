#include "headrace/compute/prelude.hpp"

#include <algorithm>
#include <set>

#include "headrace/device/error.hpp"

namespace headrace {
namespace {

class Inliner {
 public:
  void add(std::string_view path) {
    const auto header = std::ranges::find(headers_, path, &EmbeddedHeader::path);
    if (header == headers_.end()) fail(ErrorKind::internal, path, " is not embedded");
    if (!added_.insert(header->path).second) return;

    constexpr std::string_view include = "#include \"";
    for (std::string_view rest = header->text; !rest.empty();) {
      const std::string_view line = rest.substr(0, rest.find('\n'));
      rest.remove_prefix(std::min(line.size() + 1, rest.size()));
      if (line.starts_with(include)) {
        add(line.substr(include.size(), line.find('"', include.size()) - include.size()));
      } else if (!line.empty() && !line.starts_with("//") && line != "#pragma once") {
        text_.append(line).push_back('\n');
      }
    }
  }

  void add_row_functions() {
    for (const EmbeddedHeader& header : headers_) {
      if (header.path.starts_with("headrace/compute/row/")) add(header.path);
    }
  }

  std::string take() { return std::move(text_); }

 private:
  std::vector<EmbeddedHeader> headers_ = embedded_headers();
  std::set<std::string_view> added_;
  std::string text_;
};

}  // namespace

std::string prelude_with(std::string_view header) {
  Inliner inliner;
  inliner.add_row_functions();
  inliner.add(header);
  return inliner.take() + "using namespace headrace;\nusing namespace headrace::generated;\n";
}

}  // namespace headrace
