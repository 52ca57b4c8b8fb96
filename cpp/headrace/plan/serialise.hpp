// A plan as bytes, for another process that runs the same build. It is no storage format.
#pragma once

#include <string>
#include <string_view>

#include "headrace/plan/plan.hpp"

namespace headrace {

std::string serialise(Plan plan);
// Throws if the bytes are not a whole plan.
Plan deserialise(std::string_view bytes);

}  // namespace headrace
