// Checks on the errors that Headrace throws.
#pragma once

#include <optional>

#include "headrace/device/error.hpp"

namespace headrace::test {

// The kind of the Error that `action` throws, or nothing if it returns.
template <class Action>
std::optional<ErrorKind> error_from(Action action) {
  try {
    action();
  } catch (const Error& error) {
    return error.kind();
  }
  return std::nullopt;
}

}  // namespace headrace::test
