// Takes a generated source apart, so that a GPU's kernels compile side by side. Many sources have a
// kernel of the same name, so each name also gets its source's tag, which profilers then show.
#pragma once

#include <string>
#include <vector>

namespace headrace {

// Six hexadecimal digits.
std::string tag_of(const std::string& source);

struct KernelSource {
  std::string name;
  std::string tagged_name;
  std::string text;  // All of the source but the other kernels' entry points.
};

// An entry point is a line of its own: `HR_EXPORT HR_..._ENTRY(name, Body)`.
std::vector<KernelSource> separate_kernels(const std::string& source);

}  // namespace headrace
