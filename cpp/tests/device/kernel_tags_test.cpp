#include "headrace/device/kernel_tags.hpp"

#include <gtest/gtest.h>

namespace headrace {
namespace {

std::string two_kernels(const std::string& suffix) {
  return "#define HR_EXPORT extern \"C\"\nf(a, b);\nHR_EXPORT HR_MAP_ENTRY(first" + suffix +
         ", Body<1, 2>)\nHR_EXPORT HR_BLOCK_ENTRY(second" + suffix + ", Other)\ng(c, d);\n";
}

TEST(KernelTags, EndTheNamesOfKernelsAndNothingElse) {
  const std::string source = two_kernels("");
  const std::string suffix = "_" + tag_of(source);
  const TaggedSource tagged(source);
  EXPECT_EQ(tagged.text, two_kernels(suffix));
  EXPECT_EQ(tagged.names.size(), 2U);
  EXPECT_EQ(tagged.names.at("second"), "second" + suffix);
  EXPECT_NE(tag_of(source), tag_of(source + " "));
}

}  // namespace
}  // namespace headrace
