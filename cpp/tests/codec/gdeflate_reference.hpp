// nvCOMP's CPU implementation of GDeflate, from the library that HEADRACE_TEST_NVCOMP names.
#pragma once

#include <string>

namespace headrace::codec {

// Why it cannot be used, or an empty text.
std::string nvcomp_absence();

// At most 64 KiB, at a level from 0 to 12.
std::string nvcomp_gdeflate_compress(const std::string& data, int level);

}  // namespace headrace::codec
