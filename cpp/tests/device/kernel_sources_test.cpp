#include "headrace/device/kernel_sources.hpp"

#include <gtest/gtest.h>

namespace headrace {
namespace {

TEST(KernelSources, EachHasOneTaggedEntryPointAndAllElse) {
  const std::string source =
      "#define HR_EXPORT\nf(a, b);\nHR_EXPORT HR_MAP_ENTRY(first, Body<1, 2>)\ng(c, d);\n"
      "HR_EXPORT HR_BLOCK_ENTRY(second, Other)";
  const std::string tag = tag_of(source);
  const std::string shared = "#define HR_EXPORT\nf(a, b);\ng(c, d);\n";
  const std::vector<KernelSource> kernels = separate_kernels(source);
  ASSERT_EQ(kernels.size(), 2U);
  EXPECT_EQ(kernels[0].text, shared + "HR_EXPORT HR_MAP_ENTRY(first_" + tag + ", Body<1, 2>)\n");
  EXPECT_EQ(kernels[1].text, shared + "HR_EXPORT HR_BLOCK_ENTRY(second_" + tag + ", Other)\n");
  EXPECT_EQ(kernels[1].name, "second");
  EXPECT_EQ(kernels[1].tagged_name, "second_" + tag);
  EXPECT_NE(tag, tag_of(source + " "));
}

}  // namespace
}  // namespace headrace
