// From generated source to loaded code. Each source is compiled at most once at a time, and is then
// found in memory or on disk.
#pragma once

#include <string>

#include "headrace/device/compiler.hpp"
#include "headrace/device/device.hpp"

namespace headrace {

// Architecture 0 is the host device.
const Compiler& compiler_for(int architecture);

// Null unless the module is already loaded. Never blocks for long.
const Module* find_module(Device& device, const std::string& source);

// Blocks while compiling. The module lasts until the process ends.
const Module& load_module(Device& device, const std::string& source);

}  // namespace headrace
