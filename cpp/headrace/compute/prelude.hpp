// The headers that generated kernels are compiled with, which the build embeds in the library.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace headrace {

struct Program;

struct EmbeddedHeader {
  std::string_view path;
  std::string_view text;
};

std::vector<EmbeddedHeader> embedded_headers();

// One self-contained text: `header`, the row headers that define a `row::` function which `body`
// names, all that those include, and then `body`.
std::string with_prelude(std::string_view header, std::string_view body);

// Whether a row function's first parameter is a row::Arena, and whether a program calls such a one.
bool makes_bytes(std::string_view function);
bool makes_bytes(const Program& program);

}  // namespace headrace
