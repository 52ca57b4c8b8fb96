// The device's part in moving chunks out and back.
#pragma once

#include "headrace/compute/string_heap.hpp"

namespace headrace::spill {

// Points long strings' views at `copy`, which holds the sorted `HeapRange`s of `ranges`.
void relocate_views(Stream& stream, const Buffer& views, const Buffer& ranges, const Buffer& copy);

}  // namespace headrace::spill
