// A format's independent implementation. HR_TEST_FORMAT registers one, and holds the format to the
// contract in formats_test.cpp.
#pragma once

#include <gtest/gtest.h>

#include <optional>
#include <string>

#include "tests/codec/harness.hpp"
#include "tests/codec/samples.hpp"

namespace headrace::codec {

struct Reference {
  Format format;
  // Nothing if it refuses the input or finds another size.
  std::optional<std::string> (*decode)(const Input& input);
  // At its default level, or at its best. Null for our own formats.
  std::string (*compress)(const std::string& data, bool best) = nullptr;
  // Why it cannot run here, or an empty text.
  std::string (*absence)() = nullptr;
  // It lets some invalid streams through, so we may refuse what it accepts.
  bool is_lenient = false;
  // The format cannot always tell a short input, or a wrong size, from other damage.
  bool has_vague_statuses = false;
};

const Reference& reference_of(Format format);
Format register_reference(const Reference& reference);

class AnyFormat : public testing::TestWithParam<Format> {
 protected:
  void SetUp() override;
  [[nodiscard]] static const Reference& reference() { return reference_of(GetParam()); }
  Example example(const std::string& kind, std::size_t bytes, bool best = false);

  Random random_{2026};
};

}  // namespace headrace::codec

#define HR_TEST_FORMAT(Name, ...) \
  INSTANTIATE_TEST_SUITE_P(Name, AnyFormat, testing::Values(register_reference({__VA_ARGS__})))
