// The headers that generated kernels are compiled with, which the build embeds in the library.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace headrace {

struct EmbeddedHeader {
  std::string_view path;
  std::string_view text;
};

std::vector<EmbeddedHeader> embedded_headers();

// Every row function and `header`, with all that they include, as one self-contained text.
std::string prelude_with(std::string_view header);

}  // namespace headrace
