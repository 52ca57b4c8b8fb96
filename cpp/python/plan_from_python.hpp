// Reads a plan from the dicts and lists that the translation builds.
#pragma once

#include <nanobind/nanobind.h>

#include "headrace/plan/plan.hpp"

namespace headrace {

Plan plan_from_python(nanobind::handle plan);

}  // namespace headrace
