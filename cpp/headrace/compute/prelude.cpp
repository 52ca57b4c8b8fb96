#include "headrace/compute/prelude.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "headrace/compute/program.hpp"
#include "headrace/device/error.hpp"
#include "headrace/device/immortal.hpp"

namespace headrace {
namespace {

constexpr std::string_view name_characters =
    "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_";

std::string_view take_line(std::string_view& rest) {
  const std::string_view line = rest.substr(0, rest.find('\n'));
  rest.remove_prefix(std::min(line.size() + 1, rest.size()));
  return line;
}

// What the embedded headers hold. Formatting makes it easy to read: a function at namespace scope
// has its name before the first parenthesis of a line that is not indented.
class Library {
 public:
  struct Header {
    std::vector<std::string_view> includes;
    std::string code;
  };
  struct Function {
    std::vector<std::string_view> headers;
    bool takes_arena = false;
  };

  Library() {
    for (const EmbeddedHeader& embedded : embedded_headers()) read(embedded);
  }

  [[nodiscard]] const Header& header(std::string_view path) const {
    const auto found = headers_.find(path);
    if (found == headers_.end()) fail(ErrorKind::internal, path, " is not embedded");
    return found->second;
  }

  [[nodiscard]] const Function* row_function(std::string_view name) const {
    const auto found = row_functions_.find(name);
    return found == row_functions_.end() ? nullptr : &found->second;
  }

 private:
  void read(const EmbeddedHeader& embedded) {
    constexpr std::string_view include = "#include \"";
    const bool has_row_functions = embedded.path.starts_with("headrace/compute/row/");
    Header& header = headers_[embedded.path];
    for (std::string_view rest = embedded.text; !rest.empty();) {
      const std::string_view from_line = rest;
      const std::string_view line = take_line(rest);
      if (line.starts_with(include)) {
        header.includes.push_back(
            line.substr(include.size(), line.find('"', include.size()) - include.size()));
      } else if (!line.empty() && !line.starts_with("//") && line != "#pragma once") {
        header.code.append(line).push_back('\n');
        const std::size_t open = line.find('(');
        if (has_row_functions && line.front() != ' ' && open != std::string_view::npos) {
          add_function(embedded.path, line.substr(0, open), from_line.substr(open + 1));
        }
      }
    }
  }

  void add_function(std::string_view path, std::string_view head, std::string_view parameters) {
    Function& function = row_functions_[head.substr(head.find_last_not_of(name_characters) + 1)];
    function.headers.push_back(path);
    parameters.remove_prefix(std::min(parameters.find_first_not_of(" \n"), parameters.size()));
    function.takes_arena = function.takes_arena || parameters.starts_with("Arena ");
  }

  std::map<std::string_view, Header> headers_;
  std::map<std::string_view, Function> row_functions_;
};

const Library& library() {
  static const Immortal<Library> library;
  return *library;
}

std::set<std::string_view> row_headers_for(std::string_view body) {
  constexpr std::string_view prefix = "row::";
  std::set<std::string_view> paths;
  for (std::size_t at = body.find(prefix); at != std::string_view::npos; at = body.find(prefix)) {
    body.remove_prefix(at + prefix.size());
    const auto* function =
        library().row_function(body.substr(0, body.find_first_not_of(name_characters)));
    if (function != nullptr) paths.insert(function->headers.begin(), function->headers.end());
  }
  return paths;
}

void append_header(std::string_view path, std::set<std::string_view>& added, std::string& text) {
  if (!added.insert(path).second) return;
  const Library::Header& header = library().header(path);
  for (const std::string_view included : header.includes) append_header(included, added, text);
  text += header.code;
}

}  // namespace

std::string with_prelude(std::string_view header, std::string_view body) {
  std::set<std::string_view> added;
  std::string text;
  for (const std::string_view path : row_headers_for(body)) append_header(path, added, text);
  append_header(header, added, text);
  return text.append("using namespace headrace;\nusing namespace headrace::generated;\n")
      .append(body);
}

bool makes_bytes(std::string_view function) {
  const Library::Function* found = library().row_function(function);
  return found != nullptr && found->takes_arena;
}

bool makes_bytes(const Program& program) {
  return std::ranges::any_of(program.instructions,
                             [](const Instruction& step) { return makes_bytes(step.function); });
}

}  // namespace headrace
