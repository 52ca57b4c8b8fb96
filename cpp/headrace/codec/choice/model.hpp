// What the automatic choice believes about the formats' speeds, and how it weighs them.
#pragma once

#include <span>
#include <vector>

#include "headrace/codec/chooser.hpp"

namespace headrace::codec::choice {

// Throws if the goal makes no sense.
void require_valid(const Goal& goal);

// The formats that could meet the goal, the fastest first.
std::vector<Format> candidates_for(const Goal& goal);

// `trials` are in the order of the candidates.
Choice pick(const Goal& goal, std::span<const Choice> trials);

}  // namespace headrace::codec::choice
