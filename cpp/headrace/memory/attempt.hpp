// For steps that their caller can do without when memory is short.
#pragma once

#include "headrace/device/error.hpp"

namespace headrace {

// False if the step ran out of memory. Any other error passes through.
template <class Step>
bool finds_memory(const Step& step) {
  try {
    step();
    return true;
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::out_of_memory) throw;
    return false;
  }
}

}  // namespace headrace
