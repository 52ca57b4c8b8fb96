// The one exception type of Headrace. Its kind decides which exception a Python user sees.
#pragma once

#include <cstdint>
#include <sstream>
#include <stdexcept>
#include <string>

namespace headrace {

enum class ErrorKind : std::uint8_t {
  unsupported,        // Valid work that Headrace cannot do exactly; Polars should run it.
  invalid_operation,  // Polars' InvalidOperationError, such as a failed strict cast.
  compute,            // Polars' ComputeError, such as a Decimal overflow.
  corrupt_data,
  file_not_found,
  permission_denied,
  io,
  out_of_memory,
  cancelled,
  device,
  internal,
  shape,  // Polars' ShapeError, and below its OutOfBoundsError and SchemaError.
  out_of_bounds,
  schema,
};

class Error : public std::runtime_error {
 public:
  Error(ErrorKind kind, const std::string& message) : std::runtime_error(message), kind_(kind) {}
  [[nodiscard]] ErrorKind kind() const { return kind_; }

 private:
  ErrorKind kind_;
};

template <class... Parts>
std::string join_text(const Parts&... parts) {
  std::ostringstream text;
  text.imbue(std::locale::classic());
  (text << ... << parts);
  return text.str();
}

template <class... Parts>
[[noreturn]] void fail(ErrorKind kind, const Parts&... parts) {
  throw Error(kind, join_text(parts...));
}

// Guards an invariant that only a fault in Headrace or its C++ caller can break.
inline void expect(bool holds, const char* invariant) {
  if (!holds) fail(ErrorKind::internal, "internal error, expected that ", invariant);
}

}  // namespace headrace
