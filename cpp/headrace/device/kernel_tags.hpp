// Many generated sources have a kernel of the same name. On a GPU each name ends in its source's
// tag, so that a profiler tells them apart.
#pragma once

#include <functional>
#include <map>
#include <string>

namespace headrace {

// Six hexadecimal digits.
std::string tag_of(const std::string& source);

struct TaggedSource {
  // Finds kernels by their form, `HR_EXPORT HR_..._ENTRY(name, ...)` at the start of a line.
  explicit TaggedSource(const std::string& source);

  std::string text;
  std::map<std::string, std::string, std::less<>> names;  // The new ones, by the old.
};

}  // namespace headrace
