#include "tests/codec/reference.hpp"

#include <map>

namespace headrace::codec {
namespace {

std::map<Format, Reference>& references() {
  static std::map<Format, Reference> registered;
  return registered;
}

}  // namespace

const Reference& reference_of(Format format) { return references().at(format); }

Format register_reference(const Reference& reference) {
  references().emplace(reference.format, reference);
  return reference.format;
}

void AnyFormat::SetUp() {
  const std::string absence = reference().absence == nullptr ? "" : reference().absence();
  if (!absence.empty()) GTEST_SKIP() << absence;
}

Example AnyFormat::example(const std::string& kind, std::size_t bytes, bool best) {
  const std::string data = sample(kind, bytes, random_);
  if (reference().compress != nullptr) return {kind, reference().compress(data, best), data};
  return {kind, encode(GetParam(), {data}).at(0).bytes, data};
}

}  // namespace headrace::codec
