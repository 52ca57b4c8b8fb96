#include "headrace/device/kernel_tags.hpp"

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

TaggedSource::TaggedSource(const std::string& source) {
  const std::string suffix = "_" + tag_of(source);
  std::size_t copied = 0;
  for (;;) {
    const std::size_t opening = source.find('(', source.find("\nHR_EXPORT HR_", copied));
    const std::size_t comma = source.find(',', opening);
    if (comma == std::string::npos) break;
    const std::string name = source.substr(opening + 1, comma - opening - 1);
    names.emplace(name, name + suffix);
    text.append(source, copied, comma - copied).append(suffix);
    copied = comma;
  }
  text.append(source, copied);
}

}  // namespace headrace
