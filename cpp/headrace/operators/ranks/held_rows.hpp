// For operators that must see all their rows before the ranks can agree on what to do with them.
#pragma once

#include "headrace/operators/join_input.hpp"
#include "headrace/operators/ranks/exchange.hpp"

namespace headrace {

// Keeps the rest of the input, where it is free to spill.
Task<> hold_all(Context& context, JoinInput& input);

// Fills the channel with the rows that are held and those still to come, and closes it.
Task<> pass_on(Context& context, JoinInput& input, Channel& output);

// Sends those rows to all ranks instead, and finishes the exchange.
Task<> broadcast_rows(Context& context, JoinInput& input, Exchange& exchange);

}  // namespace headrace
