#include "headrace/device/kernel_sources.hpp"

#include <algorithm>
#include <functional>
#include <string_view>

namespace headrace {

std::string tag_of(const std::string& source) {
  constexpr std::string_view digits = "0123456789abcdef";
  std::string tag(6, '0');
  std::size_t hash = std::hash<std::string>{}(source);
  for (char& digit : tag) {
    digit = digits[hash % digits.size()];
    hash /= digits.size();
  }
  return tag;
}

std::vector<KernelSource> separate_kernels(const std::string& source) {
  const std::string suffix = "_" + tag_of(source);
  std::vector<KernelSource> kernels;
  std::string shared;
  for (std::string_view rest = source; !rest.empty();) {
    const std::string_view line = rest.substr(0, rest.find('\n'));
    rest.remove_prefix(std::min(line.size() + 1, rest.size()));
    if (!line.starts_with("HR_EXPORT HR_")) {
      shared.append(line).push_back('\n');
      continue;
    }
    const std::size_t start = line.find('(') + 1;
    const std::size_t end = line.find(',');
    const std::string name(line.substr(start, end - start));
    kernels.push_back({name, name + suffix, std::string(line).insert(end, suffix) + "\n"});
  }
  for (KernelSource& kernel : kernels) kernel.text.insert(0, shared);
  return kernels;
}

}  // namespace headrace
