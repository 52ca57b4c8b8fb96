// A plan as the dicts and lists that `plan_from_python` reads. Every text comes as bytes.
#pragma once

#include <nanobind/nanobind.h>

#include "headrace/plan/plan.hpp"

namespace headrace {

nanobind::object plan_to_python(Plan plan);

}  // namespace headrace
